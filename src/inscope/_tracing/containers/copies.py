"""Copies of the program's objects as it sees them now: for `copy`, and for calls that run later."""

from __future__ import annotations

import copy
import dataclasses
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from inscope._compat import tracking
from inscope._context import MISSING, PLAIN, current, refuse
from inscope._state import containers, origins, trees
from inscope._state.slots import Content, Entries, Item, Slot
from inscope._tracing.containers import key_order, mappings, sequences
from inscope._tracing.core import ops
from inscope._tracing.reads import access
from inscope._values import choices, parts
from inscope._values.standins import Choice, HostValue, is_stand_in

_CUSTOM_STATE = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__")


def _rebuilt(value: Any, child: Callable[[Any], Any], memo: dict[int, Any]) -> Any:
    """An object like `value` that holds `child(x)` for each `x` in it; None if there is no way."""
    if issubclass(type(value), tuple) and hasattr(type(value), "n_fields"):
        return value  # One that C code made, such as `sys.version_info`.
    if issubclass(type(value), tuple) or type(value) is tracking.TupleWrapper:
        cls = tuple if type(value) is tracking.TupleWrapper else type(value)
        return tuple.__new__(cls, map(child, sequences.entries(value)))
    storage = access.storage_of(value)
    taken = containers.take_apart(storage)
    if taken is None or taken[0].slots is None:
        return None
    recipe = taken[0]
    blank = memo[id(value)] = current().made(recipe.make(*recipe.fixed))
    if isinstance(storage, dict):
        for key, item in mappings.snapshot(storage).items():
            Item(blank, key).set(child(item))
        key_order.copy(storage, blank)
    if type(storage).__dictoffset__ and type(value) not in containers.WRAPPERS:
        for name, item in mappings.snapshot(access.attributes_of(storage)).items():
            containers.attribute(blank, name).set(child(item))
    for source, target in zip(recipe.slots_of(storage), recipe.slots_of(blank), strict=True):
        if type(source) is not Item:
            target.set(_copied_slot(source, child))
    return blank


def _copied_slot(slot: Slot, child: Callable[[Any], Any]) -> Any:
    if type(slot) is Content:
        return Entries(map(child, sequences.opened(slot.owner)))
    return child(access.read(slot))


def shallow(value: Any) -> Any:
    if not parts.is_atom(value) and (custom := ops.special(value, "__copy__")):
        return ops.call(custom)
    return _copy(value, lambda item: item, {})


def deep(value: Any, memo: dict[int, Any] | None = None) -> Any:
    memo = current().made({}) if memo is None else memo
    if id(value) in memo:
        return memo[id(value)]
    if not parts.is_atom(value) and (custom := ops.special(value, "__deepcopy__")):
        return ops.call(custom, memo)
    return _copy(value, lambda item: deep(item, memo), memo)


def _copy(value: Any, child: Callable[[Any], Any], memo: dict[int, Any]) -> Any:
    if type(value) is Choice:
        return choices.mapped(value, child)
    if type(value) is HostValue and value.origin is not None:
        return ops.get_attribute(value, "copy")()
    if type(value) is np.ndarray:
        return current().made(value.copy())
    if parts.is_tensor(value):
        # Eagerly a copy of a tensor is the tensor itself.
        return value
    is_function = type(value) in (types.FunctionType, types.BuiltinFunctionType, types.MethodType)
    if type(value) in PLAIN or value is MISSING or is_function or parts.belongs_to_graph(value):
        return value
    if parts.is_atom(value) and not isinstance(value, tracking.Trackable):
        return copy.copy(value)
    has_own_way = any(_is_python(origins.lookup(type(value), name)) for name in _CUSTOM_STATE)
    is_plain = containers.is_container(value) or dataclasses.is_dataclass(value) or not has_own_way
    made = _rebuilt(value, child, memo) if is_plain and not parts.is_atom(value) else None
    if made is None:
        refuse(
            "unknown-call", f"A {type(value).__name__} is copied, which only it knows how to do."
        )
    return made


def _is_python(method: Callable[..., Any]) -> bool:
    return type(method) is types.FunctionType


def frozen(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """What a function that only reads `value` would see now, safe from later changes."""
    memo = {} if memo is None else memo
    value = choices.narrow(value)
    if type(value) in PLAIN or id(value) in memo:
        return memo.get(id(value), value)
    return ops.kind_of(value).freeze(value, memo)


def frozen_object(value: Any, memo: dict[int, Any]) -> Any:
    """A frozen copy if what `value` holds can show; else itself, to which the trace is tied."""
    if _shows_its_content(value):
        made = _rebuilt(value, lambda item: frozen(item, memo), memo)
        if made is not None:
            return made
    if not parts.belongs_to_graph(value):
        current().paths.pin_identity(value)
    return value


def _shows_its_content(value: Any) -> bool:
    """Whether what a pure function makes of `value` can depend on what it holds."""
    cls = type(value)
    if containers.is_container(value) or issubclass(
        cls, (tuple, types.SimpleNamespace, BaseException)
    ):
        return True
    is_collection = issubclass(cls, (Sequence, Mapping)) and bool(cls.__dictoffset__)
    is_standard = origins.origin_of(cls) is origins.Origin.STANDARD
    if cls is tracking.TupleWrapper or (is_standard and is_collection):
        return True
    texts = (origins.lookup(cls, name) for name in ("__repr__", "__str__"))
    is_users = origins.origin_of(cls) is origins.Origin.USER
    return is_users and not parts.is_atom(value) and any(map(_is_python, texts))


def leaves(value: Any) -> Iterator[Any]:
    """All that a frozen value holds."""
    return trees.leaves(value, _held_by_copy)


def _held_by_copy(value: Any) -> Sequence[Any] | None:
    if type(value) is Entries:
        return value
    is_holder = containers.is_structural(value) or type(value) is dict
    is_opened = (is_holder or current().journal.birth(value)) and not is_stand_in(value)
    taken = parts.parts_of(value) if is_opened and type(value) is not types.FunctionType else None
    return None if taken is None else taken[1]


def host_arguments(args: Sequence[Any]) -> Any:
    """Arguments for a call that the entry makes, before the graph runs."""
    args = frozen(tuple(args))
    for leaf in leaves(args):
        if parts.belongs_to_graph(leaf) and type(leaf) is not HostValue:
            reason = "A value that depends on a tensor is needed before the graph runs."
            leaf.refuse_read(reason) if is_stand_in(leaf) else refuse("host-read", reason)
    return args
