"""Functions that run later and unrewritten: a `py_function`, or a custom gradient under a tape.

Such a function sees the real objects, so the trace is tied to them. It must not share changing
state with the body, whose own writes land only after the graph has run.
"""

from __future__ import annotations

import dataclasses
import dis
import functools
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from inscope._compat import execution
from inscope._context import MISSING, PLAIN, TraceLocal, current, refuse
from inscope._state import containers, origins
from inscope._state.journal import keys_of
from inscope._state.slots import Cell, Content, Entries, Item, Slot
from inscope._tracing.core import sites
from inscope._tracing.libraries import crossing, rewriting
from inscope._tracing.reads import access
from inscope._values import parts
from inscope._values.standins import HostValue, is_stand_in
from inscope.errors import Site

_CHANGING = {"append", "extend", "insert", "pop", "clear", "update", "add", "setdefault", "remove"}
has_no_tape: TraceLocal[bool] = TraceLocal(execution.no_tape)
"""Whether the call is made under no tape."""
_tied: TraceLocal[list[ReachableSlots]] = TraceLocal(list)
backward_reads: TraceLocal[list[Slot]] = TraceLocal(list)
backward_writes: TraceLocal[list[Site | None]] = TraceLocal(list)


@dataclasses.dataclass
class ReachableSlots:
    """The slots that a function can get to by the names in its code."""

    site: Site | None
    read: dict[Any, Slot] = dataclasses.field(default_factory=dict)
    written: set[Any] = dataclasses.field(default_factory=set)
    names: set[str] = dataclasses.field(default_factory=set)
    stored: set[str] = dataclasses.field(default_factory=set)
    seen: dict[int, Any] = dataclasses.field(default_factory=dict)

    def visit(self, root: Any) -> None:
        """A name that one function mentions may be an attribute of any object that is reached."""
        pending, known = [root], -1
        while known != len(self.names):
            known = len(self.names)
            pending += [value for value in self.seen.values() if _has_attributes(value)]
            for value in pending:
                self.seen.pop(id(value), None)
            while pending:
                value = pending.pop()
                if type(value) not in PLAIN and id(value) not in self.seen:
                    self.seen[id(value)] = value
                    pending += self._open(value)
        self.written = {key for key, slot in self.read.items() if self._may_write(slot)}

    def _open(self, value: Any) -> list[Any]:
        """Notes the slots of `value`, and returns what it leads to."""
        slots = list(self._slots(value))
        self.read.update((slot.identity, slot) for slot in slots)
        held = [slot.get() for slot in slots]
        if type(value) is types.FunctionType and sites.is_installed(value.__code__.co_filename):
            # A package's other modules know of the program only what they are given.
            held = [each for each in held if not _is_from_other_module(each, value)]
        return [*held, *self._parts(value)]

    def _parts(self, value: Any) -> Iterable[Any]:
        cls = type(value)
        if cls is types.MethodType:
            return value.__func__, value.__self__
        if cls is functools.partial:
            return value.func, *value.args, *value.keywords.values()
        if issubclass(cls, tuple):
            return tuple.__iter__(value)
        if not _has_attributes(value):
            return ()
        methods = (origins.lookup(cls, name) for name in ("__call__", *self.names))
        return [method for method in methods if type(method) is types.FunctionType]

    def _may_write(self, slot: Slot) -> bool:
        if type(slot) is Cell:
            return slot.name in self.stored
        if type(slot) is Content:
            return bool(self.names & _CHANGING) or "[]" in self.stored
        return slot.key in self.stored or ("[]" in self.stored and slot.key not in self.names)

    def _slots(self, value: Any) -> Iterator[Slot]:
        if type(value) is types.FunctionType:
            yield from self._of_function(value)
        elif containers.is_container(value):
            storage = containers.storage_of(value)
            keys = keys_of(storage) if isinstance(storage, dict) else None
            yield from [Content(storage)] if keys is None else (Item(storage, key) for key in keys)
        elif _has_attributes(value) and not issubclass(type(value), type):
            origin = origins.origin_of(value)
            is_module = type(value) is types.ModuleType
            if origin is origins.Origin.USER or not (is_module or origin is origins.Origin.LIBRARY):
                yield from (containers.attribute(value, name) for name in self.names)

    def _of_function(self, function: Any) -> Iterator[Slot]:
        if origins.origin_of(function) is not origins.Origin.USER:
            return
        names = self._scan(rewriting.original_code(function))
        yield from (Item(function.__globals__, n) for n in names if n in function.__globals__)
        cells = zip(function.__closure__ or (), function.__code__.co_freevars, strict=True)
        yield from (Cell(cell, name=name) for cell, name in cells)

    def _scan(self, code: types.CodeType) -> set[str]:
        # Rewritten code has attribute names among its constants.
        names = {*code.co_names, *(c for c in code.co_consts if type(c) is str)}
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF"):
                self.stored.add(instruction.argval)
        if "setitem" in names or any(
            i.opname == "STORE_SUBSCR" for i in dis.get_instructions(code)
        ):
            self.stored.add("[]")
        if names & {"setattr", "store"}:
            self.stored |= names | set(code.co_freevars)
        for inner in code.co_consts:
            if type(inner) is types.CodeType:
                names |= self._scan(inner)
        self.names |= names
        return names


def _has_attributes(value: Any) -> bool:
    if type(value) in (types.FunctionType, Entries) or containers.is_container(value):
        return False
    is_plain = not is_stand_in(value) and not parts.is_tensor_like(value)
    return bool(type(value).__dictoffset__) and is_plain


def _is_from_other_module(value: Any, function: types.FunctionType) -> bool:
    is_code = issubclass(type(value), (types.FunctionType, types.ModuleType, type))
    is_global = any(value is each for each in function.__globals__.values()) if is_code else False
    return is_global and origins.module_of(value) != origins.module_of(function)


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`tf.py_function` and its kin."""
    keyword = next((name for name in ("func", "generator") if name in kwargs), None)
    callback = kwargs.pop(keyword) if keyword else args[0] if args else None
    if callback is None:
        return crossing.call(function, *args, **kwargs)
    _tie(callback)
    if keyword:
        return crossing.call(
            lambda *a, **k: function(*a, **k, **{keyword: callback}), *args, **kwargs
        )
    return crossing.call(lambda *a, **k: function(callback, *a, **k), *args[1:], **kwargs)


def _tie(callback: Any) -> None:
    trace = current()
    reach = ReachableSlots(trace.site())
    reach.visit(callback)
    _tied.get().append(reach)
    for part in (
        callback,
        getattr(callback, "__self__", None),
        getattr(callback, "__func__", None),
    ):
        trace.paths.pin_identity(part)
    for slot in reach.read.values():
        if trace.journal.birth(slot.owner):
            _tie_local(slot)


def keep_apart_from_body(reach: ReachableSlots) -> None:
    """Refuses the trace if its own code shares any of those slots that changes."""
    _tied.get().append(reach)


def _tie_local(slot: Slot) -> None:
    """A local that the callback closes over keeps, for all calls, the value of this one."""
    trace, value = current(), slot.get()
    if type(value) is HostValue:
        slot.set(value.concrete())
    elif type(slot) is not Content and parts.belongs_to_graph(value):
        refuse(
            "callback-state", f"A callback uses `{access.label_of(slot)}`, which is in the graph."
        )
    elif value is not MISSING:
        trace.paths.pin_identity(value)


def is_any_tied() -> bool:
    return bool(_tied.get())


def check_shared_state() -> None:
    trace = current()
    written = {slot.identity for slot in trace.journal.written()}
    for reach in _tied.get():
        for identity, slot in reach.read.items():
            is_local = trace.journal.birth(slot.owner)
            changes = identity in reach.written and (
                is_local or identity in access.read_sites.get()
            )
            if changes and is_local and type(slot) is Cell and slot.name not in reach.stored:
                continue
            if changes or identity in written:
                reason = f"`{access.label_of(slot)}` is used by both the function and its callback."
                refuse("callback-state", reason, reach.site)


def guard_gradient(function: Callable[..., Any]) -> None:
    """A backward function may be traced once, long after this trace, by a tape outside."""
    trace = current()
    reach = ReachableSlots(None)
    reach.visit(function)
    backward_reads.get().extend(reach.read.values())
    if reach.written:
        backward_writes.get().append(trace.site())
