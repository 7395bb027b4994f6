"""The kinds of the values that exist only in a trace."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, NoReturn, cast

from inscope._context import PLAIN, current, refuse
from inscope._tracing.containers import arrays, copies
from inscope._tracing.core import ops, refusals
from inscope._tracing.core.kinds import Kind
from inscope._tracing.host import pure
from inscope._tracing.iteration import consumers
from inscope._tracing.libraries.lending import Export
from inscope._tracing.objects import comparisons, subscripts, value_attributes
from inscope._tracing.regions import branches
from inscope._values import arithmetic, choices, scalars, tensor_values
from inscope._values.runs import Marker
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue, Poison, StandIn


class _StandIn(Kind):
    def refuse_use(self, value: Any, use: str) -> NoReturn:
        cast(StandIn, value).refuse_read(f"A value that is not known until the graph runs {use}.")

    def attribute(self, value: Any, name: str) -> Any:
        return value_attributes.of_stand_in(value, name)

    def get_item(self, value: Any, key: Any) -> Any:
        return subscripts.for_each_key(key, lambda key: pure.call(operator.getitem, value, key))

    def in_place(self, value: Any, name: str, operand: Any) -> Any:
        return NotImplemented

    def export(self, value: Any, export: Export) -> Any:
        return export.stand_in(value)

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        return value


class OfHost(_StandIn):
    def python_type(self, value: HostValue) -> type:
        return type(value.example)

    def truth(self, value: HostValue) -> Any:
        is_bool = type(value.example) is bool
        return (value if is_bool else scalars.host_call(bool, value)).concrete()

    def length(self, value: HostValue) -> Any:
        return pure.call(len, value)

    def contains(self, value: HostValue, item: Any) -> Any:
        return comparisons.contains_purely(value, item)

    def get_item(self, value: HostValue, key: Any) -> Any:
        if not arrays.is_array(value):
            return super().get_item(value, key)
        return subscripts.for_each_key(key, lambda key: subscripts.of_array(value, key))

    def set_item(self, value: HostValue, key: Any, item: Any) -> None:
        if not arrays.is_array(value):
            subscripts.reject_store(type(value.example), item)
        subscripts.for_each_key(key, lambda key: arrays.store(value, key, item))

    def in_place(self, value: HostValue, name: str, operand: Any) -> Any:
        return arrays.in_place(value, name, operand) if arrays.is_array(value) else NotImplemented

    def iterate(self, value: HostValue) -> Iterator[Any]:
        return ops.iterate(pure.call(list, value))

    def freeze(self, value: HostValue, memo: dict[int, Any]) -> Any:
        return HostValue(value.node, steady=value.steady)


class OfGraph(_StandIn):
    def python_type(self, value: Dynamic) -> type:
        return value.kind

    def truth(self, value: Dynamic) -> Any:
        return arithmetic.truth(value)

    def length(self, value: Dynamic) -> Any:
        return arithmetic.apply(len, value) or refusals.as_python(len, scalars.sample_of(value))

    def set_item(self, value: Dynamic, key: Any, item: Any) -> None:
        subscripts.reject_store(value.kind, item)


class AfterGraph(_StandIn):
    def python_type(self, value: Deferred) -> type:
        return value.kind or self.refuse_use(value, "is asked for its type")

    def truth(self, value: Deferred) -> Any:
        return tensor_values.truth_of(tensor_values.tensor_behind(value))

    def length(self, value: Deferred) -> Any:
        return pure.call(len, value)

    def contains(self, value: Deferred, item: Any) -> Any:
        return comparisons.contains_purely(value, item)

    def in_place(self, value: Deferred, name: str, operand: Any) -> Any:
        """An array would change for its other holders too."""
        if value.kind is None or hasattr(value.kind, f"__{name}__"):
            self.refuse_use(value, "is changed in place")
        return NotImplemented

    def iterate(self, value: Deferred) -> Iterator[Any]:
        rows = ops.iterate(tensor_values.tensor_behind(value))
        return current().made(map(tensor_values.numpy_of, rows))


class OneOfSeveral(Kind):
    """A choice, for the uses that need no branch. For the others it has been split."""

    def refuse_use(self, value: Any, use: str) -> NoReturn:
        refuse("cannot-carry", f"A value that a tensor picks {use}.")

    def truth(self, value: Choice) -> Any:
        if all(type(option) in PLAIN for option in value.options.values()):
            return choices.where(value, bool)
        return branches.split(value, ops.truth)

    def iterate(self, value: Choice) -> Iterator[Any]:
        return ops.iterate(consumers.as_one(value))

    def export(self, value: Choice, export: Export) -> Any:
        return export.stand_in(value)

    def freeze(self, value: Choice, memo: dict[int, Any]) -> Any:
        return choices.mapped(value, lambda option: copies.frozen(option, memo))


class ManyItems(Kind):
    """A marker, which has meaning only as an entry of its list."""

    def refuse_use(self, value: Marker, use: str) -> NoReturn:
        value.refuse_use()

    def python_type(self, value: Marker) -> type:
        """Keras tests each of its losses, and a marker stands for those of a loop."""
        return type(value)

    def export(self, value: Marker, export: Export) -> Any:
        return value

    def freeze(self, value: Marker, memo: dict[int, Any]) -> Any:
        return value


class Lost(Kind):
    def refuse_use(self, value: Poison, use: str) -> NoReturn:
        refuse(value.kind, value.reason)
