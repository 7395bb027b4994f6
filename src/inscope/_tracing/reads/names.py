"""Reading globals, builtins and the variables of enclosing functions."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from inscope._context import MISSING, TraceLocal
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._state.slots import Cell, Item, Slot
from inscope._tracing.core import unwatched
from inscope._tracing.reads import access

Namespace = dict[str, Any]
_DEFINITIONS = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    type(MISSING),
)
_read_as_itself: TraceLocal[dict[tuple[int, int, str], tuple[Any, Any]]] = TraceLocal(dict)


def read_once(reader: Callable[[Any, str], Any], owner: Any, names: Namespace, name: str) -> Any:
    """`reader(owner, name)`, which reads `names[name]`.

    Most reads are of a function or a module that was read before. Its guard stands, so while
    nothing is written to `names` the reader has nothing to add.
    """
    raw, key = dict.get(names, name, MISSING), (id(reader), id(owner), name)
    if id(names) in access.write_counts.get():
        return reader(owner, name)
    if (known := _read_as_itself.get().get(key)) and known[0] is raw:
        return raw
    if (value := reader(owner, name)) is raw and issubclass(type(raw), _DEFINITIONS):
        _read_as_itself.get()[key] = raw, owner
    return value


def read_global(namespace: Namespace, builtins: Namespace, name: str) -> Any:
    value = read_once(_read_global, namespace, namespace, name)
    return builtins.get(name, MISSING) if value is MISSING else value


@unwatched.always
def _read_global(namespace: Namespace, name: str) -> Any:
    slot = Item(access.globals_of(namespace), name)
    value, origin = slot.get(), origins.origin_of_globals(namespace)
    is_state = origin is Origin.USER or (origin is Origin.STANDARD and not _is_fixture(value))
    return access.read(slot) if is_state else value


def _is_fixture(value: Any) -> bool:
    return value is MISSING or callable(value) or type(value) is types.ModuleType


@unwatched.always
def read(name: Any) -> Any:
    """Reads the cell, global or builtin that a name thunk refers to."""
    slot = slot_of(name)
    if type(slot) is Cell:
        return access.read(slot)
    return read_global(name.__globals__, name.__builtins__, slot.key)


def slot_of(name: Any) -> Slot:
    # A function that names the global `super` has a closure too.
    if not name.__code__.co_names:
        return Cell(name.__closure__[0], name=name.__code__.co_freevars[0])
    return Item(access.globals_of(name.__globals__), name.__code__.co_names[0])
