"""Taking any traced value apart, stand-ins included."""

from __future__ import annotations

import enum
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, tensors, tracking
from inscope._context import MISSING, PLAIN
from inscope._state import containers, origins, trees
from inscope._state.containers import Recipe
from inscope._state.slots import Entries
from inscope._values.runs import Marker
from inscope._values.standins import Deferred, Poison, is_stand_in

containers.WRAPPERS[tracking.ListWrapper] = containers.Wrapper(
    tracking.list_storage, tracking.track, tracking.resync_list, tracking.list_around
)
containers.WRAPPERS[tracking.DictWrapper] = containers.Wrapper(
    tracking.proxy_storage, tracking.track, tracking.resync_dict
)

_NO_TENSORS = PLAIN | {list, tuple, dict}


def is_tensor(value: Any) -> bool:
    return issubclass(type(value), tf.Tensor) or graphs.is_unread_variable(value)


def is_symbolic(value: Any) -> bool:
    return bool(tf.is_symbolic_tensor(value)) if issubclass(type(value), tf.Tensor) else False


def is_tensor_like(value: Any) -> bool:
    """Tensors, variables and composites: whatever overloads operators to build ops."""
    cls = type(value)
    if cls in _NO_TENSORS:
        return False
    if tensors.inherits(tf.Tensor, cls) or tensors.inherits(tf.Variable, cls):
        return True
    return tensors.is_composite(value) or origins.lookup(cls, "__tf_tensor__") is not None


def is_dense(value: Any) -> bool:
    """Whether `value` converts to one tensor: it is one, or a variable."""
    return is_tensor_like(value) and not tensors.is_composite(value)


def is_atom(value: Any) -> bool:
    """Whether `value` is only ever the object that it is, and is never copied or looked into."""
    cls = type(value)
    if cls in PLAIN or value is MISSING or cls is Poison or cls is Entries:
        return True
    if issubclass(cls, (type, types.ModuleType, enum.Enum, Marker)) or is_stand_in(value):
        return True
    if containers.is_container(value) or issubclass(cls, (tuple, BaseException)):
        return False
    if cls is types.FunctionType:
        return origins.origin_of(value) is origins.Origin.LIBRARY
    return "tensorflow" in origins.packages_of(cls)


def parts_of(value: Any) -> tuple[Recipe, list[Any]] | None:
    if type(value) is Deferred:
        return Recipe(_deferred, (value.function, value.kind)), [value.args, value.kwargs]
    if type(value) is tracking.TupleWrapper:
        return Recipe(_tuple_wrapper, ()), [tracking.proxy_storage(value)]
    return None if is_atom(value) else containers.take_apart(value)


def _deferred(function: Callable[..., Any], kind: type | None, children: Sequence[Any]) -> Deferred:
    return Deferred(function, kind, *children)


def _tuple_wrapper(children: Sequence[Any]) -> Any:
    return tracking.TupleWrapper(children[0])


def leaves_of(value: Any) -> Iterator[Any]:
    """What tuples, lists, sets and dicts hold, raw."""
    return trees.leaves(value, _held_by_container)


def _held_by_container(value: Any) -> Iterable[Any] | None:
    if type(value) in PLAIN:
        return None
    if type(value) is tracking.TupleWrapper:
        value = tracking.proxy_storage(value)
    value = containers.storage_of(value)
    if issubclass(type(value), dict):
        return dict.values(value)
    base: Any = next((b for b in (tuple, *containers.BASES) if issubclass(type(value), b)), None)
    return base and base.__iter__(value)  # type: ignore[no-any-return]


def belongs_to_graph(value: Any) -> bool:
    """Whether `value` itself has no meaning once the trace is over."""
    if tensors.is_array(value):
        return not tensors.is_eager_array(value)
    if tensors.is_composite(value):
        return any(map(is_symbolic, _safe_components(value)))
    return is_symbolic(value) or is_stand_in(value) or issubclass(type(value), Marker)


def _safe_components(value: Any) -> list[Any]:
    try:
        return tensors.components(value)
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return []  # Composite by class only, as a distribution with a custom part can be.


def holds_graph_values(value: Any) -> bool:
    return any(map(belongs_to_graph, leaves_of(value)))


def holds_trackables(value: Any) -> bool:
    return any(issubclass(type(leaf), tracking.Trackable) for leaf in leaves_of(value))
