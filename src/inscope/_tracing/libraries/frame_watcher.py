"""Watches the frames that start while tracing, for code that was reached by no operator.

A frame of the user's that is not rewritten would read and write state unseen, so the trace starts
again with that function rewritten in place. A library's frame shows which objects it reads.
"""

from __future__ import annotations

import contextlib
import enum
import gc
import inspect
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any

from inscope._compat import keras2, keras3
from inscope._context import current, refuse
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.core import retries, sites, switch
from inscope._tracing.libraries import crossing

_MOST_CALLBACKS = 100
_SET_UP = keras2.SET_UP | keras3.SET_UP
_REPORTERS = ("logging", "warnings", "threading", "weakref", "importlib._bootstrap", "_weakrefset")


class _Kind(enum.Enum):
    IMPORT = enum.auto()
    STATEFUL = enum.auto()
    REWRITTEN = enum.auto()
    UNREWRITTEN = enum.auto()


runs_unrewritten_code = {crossing.__name__}
"""Our modules that call the program's functions as a library would, with no operator."""
_exempt: weakref.WeakSet[types.CodeType] = weakref.WeakSet()
"""The user's functions that stand in for a library's own, and so count as part of it."""


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """Watches this thread, in front of any debugger or coverage tool."""
    trace, previous = current(), sys.gettrace()
    kinds: dict[int, _Kind | None] = {}

    def watch(frame: types.FrameType, event: Any, argument: Any) -> Any:
        theirs = None
        if previous is not None:
            theirs = previous(frame, event, argument)
            if sys.gettrace() is not watch:
                sys.settrace(watch)
        code = frame.f_code
        kind = kinds.get(id(code), watch)
        if kind is watch:
            trace.keep_alive.append(code)
            kind = kinds[id(code)] = _classify(frame)
        if kind is None or trace.suspended:
            return theirs
        return _outside_until_return(frame, theirs) if _starts_set_up(kind, frame) else theirs

    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)


def _classify(frame: types.FrameType) -> _Kind | None:
    code, module = frame.f_code, frame.f_globals.get("__name__")
    if code.co_name == "<module>" and "__spec__" in frame.f_globals and frame.f_back is not None:
        is_import = frame.f_back.f_globals.get("__name__", "").startswith("importlib")
        return _Kind.IMPORT if is_import else None
    origin = origins.module_origin(module)
    if switch.is_rewritten(code):
        return _Kind.REWRITTEN
    if origin is Origin.LIBRARY:
        is_stateful = str(module).partition(".")[0] in origins.STATEFUL_PACKAGES
        return _Kind.STATEFUL if is_stateful else None
    if (
        origin is not Origin.USER
        or origins.is_trusted(code)
        or code.co_name in ("__del__", "__tf_tracing_type__")
    ):
        return None
    is_installed = "site-packages" in code.co_filename or "dist-packages" in code.co_filename
    is_generated = code.co_filename == "<string>" and code.co_name in _GENERATED
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    return _Kind.UNREWRITTEN if is_function and not (is_installed or is_generated) else None


_GENERATED = ("__init__", "__eq__", "__hash__", "__repr__", "__setattr__", "<lambda>", "__new__")


def _starts_set_up(kind: Any, frame: types.FrameType) -> bool:
    """Handles the start of a frame. True if it prepares an object, and belongs in no graph."""
    trace, code = current(), frame.f_code
    if kind is _Kind.IMPORT:
        return True
    if kind is _Kind.REWRITTEN and not _is_called_by_library(frame):
        return False
    owner = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    if code.co_name == "__init__" and owner is not None and trace.paths.find(owner) is None:
        trace.made(owner)
    if code.co_name in _SET_UP and trace.library.starts_building(frame, owner):
        return True
    if kind is _Kind.STATEFUL:
        trace.library.meet(code, owner if code.co_varnames[:1] == ("self",) else None)
    elif kind is _Kind.REWRITTEN and switch.is_tracing():
        trace.library.swaps.guard_callback(code, owner)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            crossing.absorb(frame.f_locals.get(name))
    elif kind is _Kind.UNREWRITTEN and switch.is_tracing():
        _catch(frame, owner)
    return False


def _is_called_by_library(frame: types.FrameType) -> bool:
    caller = frame.f_back
    if caller is None or switch.is_rewritten(caller.f_code):
        return False
    module = caller.f_globals.get("__name__")
    return module in runs_unrewritten_code or origins.module_origin(module) is not Origin.OURS


def _outside_until_return(frame: types.FrameType, theirs: Any) -> Any:
    stack = contextlib.ExitStack()
    stack.enter_context(current().outside())

    def follow(frame: types.FrameType, event: str, argument: Any) -> Any:
        nonlocal theirs
        theirs = theirs and theirs(frame, event, argument)
        if event == "return":
            stack.close()
        return follow

    frame.f_trace_lines = theirs is not None
    return follow


def _catch(frame: types.FrameType, owner: Any) -> None:
    trace, code, caller = current(), frame.f_code, frame.f_back
    if code in _exempt or caller is None or caller.f_code in _exempt:
        return
    if caller.f_globals.get("__name__") in _REPORTERS:
        return
    found = _functions_of(frame, owner)
    if code in _exempt:
        return
    site = sites.site_of(code, code.co_firstlineno)
    known = [reference() for reference in trace.memory.callbacks]
    fresh = [function for function in found if not any(function is other for other in known)]
    # A library that compiles new functions each time would start the trace again for ever.
    if not fresh or len(known) > _MOST_CALLBACKS:
        kind = "outside-iterator" if code.co_flags & inspect.CO_GENERATOR else "no-source"
        refuse(kind, f"A library runs `{code.co_name}`, which could not be rewritten.", site)
    trace.memory.callbacks += map(weakref.ref, fresh)
    retries.restart()


def _functions_of(frame: types.FrameType, owner: Any) -> list[Any]:
    code = frame.f_code
    if owner is None and code.co_flags & inspect.CO_VARARGS:
        owner = next(iter(frame.f_locals[code.co_varnames[code.co_kwonlyargcount]]), None)
    for base in type(owner).__mro__:
        for value in vars(base).values():
            if type(value) is types.FunctionType and value.__code__ is code:
                if origins.origin_of(base) is not Origin.USER:
                    _exempt.add(code)
                return [value]
    return [value for value in gc.get_referrers(code) if type(value) is types.FunctionType]
