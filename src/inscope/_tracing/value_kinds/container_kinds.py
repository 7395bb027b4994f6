"""The kinds of lists, tuples, sets and dicts. Those are real, but their entries may stand in."""

from __future__ import annotations

import types
from collections.abc import Iterator, KeysView, Sequence
from typing import Any

from inscope._context import MISSING, current
from inscope._state import containers
from inscope._state.slots import sequence_base
from inscope._tracing.containers import copies, indexing, list_methods, mappings, sequences, views
from inscope._tracing.core import ops, prelude
from inscope._tracing.host import variable_text
from inscope._tracing.iteration import iterables
from inscope._tracing.libraries.lending import Export
from inscope._tracing.objects import comparisons, subscripts, value_attributes
from inscope._tracing.reads import lifting
from inscope._tracing.regions import branches
from inscope._tracing.value_kinds import real_kinds
from inscope._values.runs import has_markers
from inscope._values.standins import Deferred


class _Container(real_kinds.Object):
    def attribute(self, value: Any, name: str) -> Any:
        return value_attributes.of_container(value, name)

    def in_place(self, value: Any, name: str, operand: Any) -> Any:
        if not hasattr(type(containers.storage_of(value)), f"__{name}__"):
            return NotImplemented
        self.change(value, name, operand)
        return value

    def change(self, value: Any, name: str, operand: Any) -> None:
        """Applies an in-place operator that the container has."""
        self.refuse_use(value, "is changed")


class _Listed(_Container):
    def truth(self, value: Any) -> Any:
        return sequences.truth(value)

    def length(self, value: Any) -> Any:
        return sequences.length(value)

    def change(self, value: Any, name: str, operand: Any) -> None:
        if name == "iadd":
            list_methods.extend(value, operand)
        else:
            base = sequence_base(containers.storage_of(value))
            list_methods.on_a_copy(getattr(base, f"__{name}__"))(value, operand)

    def iterate(self, value: Any) -> Iterator[Any]:
        if iterables.is_listed(value) and not has_markers(sequences.opened(value)):
            return current().made(sequences.over_sequence(value))
        return super().iterate(value)

    def export(self, value: Any, export: Export) -> Any:
        return export.sequence(value)

    def carried_entries(self, value: Any) -> Sequence[Any]:
        return sequences.stored_entries(value)

    def fitted(self, value: Any, entries: Sequence[Any]) -> Sequence[Any]:
        return sequences.fitted(value, entries)


class Tuple(_Listed):
    def contains(self, value: Any, item: Any) -> Any:
        if comparisons.is_constant(value) and comparisons.is_known_to_entry(item):
            return comparisons.contains_purely(value, item)
        return super().contains(value, item)

    def item_at(self, value: Any, key: Any) -> Any:
        return branches.present(indexing.get(value, key), lambda: None)


class List(Tuple):
    """A list or a deque."""

    def set_item(self, value: Any, key: Any, item: Any) -> None:
        subscripts.for_each_key(key, lambda key: list_methods.store(value, key, item))


class Set(_Listed):
    def contains(self, value: Any, item: Any) -> Any:
        return comparisons.in_set(value, item)


class Dict(_Container):
    def truth(self, value: Any) -> Any:
        return ops.truth(mappings.length(value))

    def length(self, value: Any) -> Any:
        return mappings.length(value)

    def contains(self, value: Any, item: Any) -> Any:
        return mappings.contains(value, item)

    def get_item(self, value: Any, key: Any) -> Any:
        return mappings.get(value, key)

    def set_item(self, value: Any, key: Any, item: Any) -> None:
        mappings.store(value, key, item)

    def change(self, value: Any, name: str, operand: Any) -> None:
        ops.call(prelude.dict_update, value, operand)

    def iterate(self, value: Any) -> Iterator[Any]:
        if ops.special(value, "__iter__"):
            return super().iterate(value)
        return ops.iterate(views.view_of("keys", value))

    def export(self, value: Any, export: Export) -> Any:
        return export.mapping(value)


class View(real_kinds.ListedWhenRead):
    """The keys, values or items of a dict."""

    def truth(self, value: Any) -> Any:
        return ops.truth(mappings.length(value))

    def length(self, value: Any) -> Any:
        return mappings.length(value)

    def contains(self, value: Any, item: Any) -> Any:
        is_known = comparisons.is_known_to_entry(item) and not views.uncertain_view(value)
        if is_known and comparisons.is_constant(tuple(views.as_of_now(value))):
            return comparisons.contains_purely(value, item)
        return super().contains(value, item)

    def iterate(self, value: Any) -> Iterator[Any]:
        return current().made(views.over_view(value))

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        if issubclass(type(value), KeysView) and not views.uncertain_view(value):
            return views.as_of_now(value)
        if variable_text.is_wanted.get():
            # Its text is not that of a list.
            method, mapping = views.recipe_of(value)
            return Deferred(method, type(value), (copies.frozen(mapping, memo),))
        return super().freeze(value, memo)


class MappingProxy(real_kinds.Object):
    """Cannot be changed itself, but shows each change to the mapping behind it."""

    def attribute(self, value: Any, name: str) -> Any:
        if name.startswith("__") or name not in vars(types.MappingProxyType):
            return MISSING
        return ops.get_attribute(_behind(value), name)

    def truth(self, value: Any) -> Any:
        return ops.truth(_behind(value))

    def length(self, value: Any) -> Any:
        return ops.call(len, _behind(value))

    def contains(self, value: Any, item: Any) -> Any:
        return ops.contains(_behind(value), item)

    def get_item(self, value: Any, key: Any) -> Any:
        return subscripts.get_item(_behind(value), key)

    def iterate(self, value: Any) -> Iterator[Any]:
        return ops.iterate(_behind(value))

    def export(self, value: Any, export: Export) -> Any:
        return types.MappingProxyType(export(_behind(value)))

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        return current().made(types.MappingProxyType(copies.frozen(_behind(value), memo)))


def _behind(proxy: Any) -> Any:
    node = current().paths.find(proxy)
    if node is None:
        return containers.behind_proxy(proxy)
    return lifting.lift(current().paths.call(containers.behind_proxy, node, label=node.label))
