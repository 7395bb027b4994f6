"""Watches the frames that start while tracing, for code that was reached by no operator.

A frame of the user's that is not rewritten would read and write state unseen, so the trace starts
again with that function rewritten in place. A library's frame shows which objects it reads.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import gc
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from inscope._compat import execution, host_state, keras2, keras3
from inscope._context import current, refuse
from inscope._effects import undo
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.core import retries, sites, switch
from inscope._tracing.libraries import code_swaps, crossing, hidden_state, rewriting, stubs

_MOST_RESTARTS = 100
_SET_UP = keras2.SET_UP | keras3.SET_UP
_FIND_AND_LOAD = sys.modules["importlib._bootstrap"]._find_and_load.__code__
_REPORTERS = ("logging", "warnings", "threading", "weakref", "importlib._bootstrap", "_weakrefset")


class _Kind(enum.Enum):
    IMPORT = enum.auto()
    STATEFUL = enum.auto()
    REWRITTEN = enum.auto()
    UNREWRITTEN = enum.auto()
    MAY_DRAW = enum.auto()
    VARIABLE = enum.auto()
    CONSTRUCTOR = enum.auto()


runs_unrewritten_code = {crossing.__name__}
"""Our modules that call the program's functions as a library would, with no operator."""
_exempt: weakref.WeakSet[types.CodeType] = weakref.WeakSet()
"""The user's functions that stand in for a library's own, and so count as part of it."""


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """Watches this thread, in front of any debugger or coverage tool."""
    trace, previous = current(), sys.gettrace()
    log = undo.log.get()
    kinds: dict[int, _Kind] = {}
    ignored: set[int] = set()
    operators: set[int] = set()
    """The code that calls rewritten functions as the program does, and not as a library."""

    def watch(frame: types.FrameType, event: Any, argument: Any) -> Any:
        frame.f_trace_lines = False
        return None if id(frame.f_code) in ignored else handle(frame, None)

    def watch_in_front(frame: types.FrameType, event: Any, argument: Any) -> Any:
        theirs = previous(frame, event, argument)  # type: ignore[misc]
        if sys.gettrace() is not watch_in_front:
            sys.settrace(watch_in_front)
        return theirs if id(frame.f_code) in ignored else handle(frame, theirs)

    def handle(frame: types.FrameType, theirs: Any) -> Any:
        code = frame.f_code
        if (kind := kinds.get(id(code))) is None:
            trace.keep_alive.append(code)
            if (kind := _classify(frame)) is None:
                ignored.add(id(code))
                if _is_operator(frame):
                    operators.add(id(code))
                return theirs
            kinds[id(code)] = kind
            if kind is _Kind.REWRITTEN:
                operators.add(id(code))
        if log.sees_real_writes():
            log.save_frame(frame)
        if kind is _Kind.REWRITTEN and frame.f_back and id(frame.f_back.f_code) in operators:
            return theirs
        if trace.suspended and not (kind is _Kind.IMPORT and log.is_building):
            return theirs
        if end_set_up := _set_up_started_by(kind, frame):
            stack = contextlib.ExitStack()
            stack.callback(end_set_up)
            stack.enter_context(trace.outside())
            stack.enter_context(log.building(kind is not _Kind.IMPORT))
            return _until_return(frame, theirs, stack.close)
        if kind is _Kind.MAY_DRAW:
            return _until_return(frame, theirs, hidden_state.watching_numpy())
        if kind is _Kind.STATEFUL and not _may_have_owner(code):
            ignored.add(id(code))  # It has been met, and a second call would show nothing new.
        return theirs

    watcher = watch if previous is None else watch_in_front
    sys.settrace(watcher)
    try:
        yield
        if sys.gettrace() is not watcher and not trace.must_restart:
            refuse("eager-only", "Python's trace function was changed, so code ran unseen.")
    finally:
        sys.settrace(previous)


def _may_have_owner(code: types.CodeType) -> bool:
    return code.co_varnames[:1] == ("self",) or code.co_name in (*_SET_UP, "__init__")


def _classify(frame: types.FrameType) -> _Kind | None:
    code, module = frame.f_code, frame.f_globals.get("__name__")
    if code is _FIND_AND_LOAD:
        return _Kind.IMPORT
    if code.co_name == "<module>" and "__spec__" in frame.f_globals and frame.f_back is not None:
        is_import = frame.f_back.f_globals.get("__name__", "").startswith("importlib")
        return _Kind.IMPORT if is_import else None
    origin = origins.module_origin(module)
    if switch.is_rewritten(code):
        return _Kind.REWRITTEN
    if code in host_state.VARIABLE_ACCESS:
        return _Kind.VARIABLE
    if origin is Origin.STANDARD:
        return _Kind.CONSTRUCTOR if code.co_name == "__init__" else None
    is_stateful = origin is Origin.LIBRARY and _package_of(module) in origins.STATEFUL_PACKAGES
    if not (is_stateful or origin is Origin.USER) or stubs.is_stub(code):
        return None
    if is_stateful:
        return _Kind.MAY_DRAW if host_state.may_draw_from_numpy(code) else _Kind.STATEFUL
    if origins.is_trusted(code) or code.co_name in ("__del__", "__tf_tracing_type__"):
        return None
    is_generated = code.co_filename == "<string>" and (
        code.co_name in _GENERATED or frame.f_globals.get("_tuple_new") is tuple.__new__
    )
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    if not is_function or is_generated or _is_part_of_a_library(_package_of(module)):
        return None
    return _Kind.UNREWRITTEN


def _package_of(module: object) -> str:
    return str(module).partition(".")[0]


def _is_part_of_a_library(package: str) -> bool:
    """Whether a library is built on a package, as TensorFlow is on protobuf."""
    libraries = frozenset(filter(sys.modules.get, {"tensorflow", *origins.STATEFUL_PACKAGES}))
    found, rest = _search_from(libraries)
    return package != "__main__" and (package in found or package in rest)


@functools.cache
def _search_from(libraries: frozenset[str]) -> tuple[set[str], Iterator[str]]:
    """The packages found so far, and the rest. A whole search looks into thousands of modules."""
    found = set(libraries)
    return found, _imported_by(found)


def _imported_by(found: set[str]) -> Iterator[str]:
    """Adds to `found` each package that those in it lead to, and yields it."""
    by_package = collections.defaultdict(list)
    for name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType:
            by_package[_package_of(name)].append(module)
    packages, seen = sorted(found, key=lambda each: len(by_package[each])), set[int]()
    for module in (module for package in packages for module in by_package[package]):
        for held in [v for v in list(vars(module).values()) if type(v) is types.ModuleType]:
            if id(held) not in seen:
                seen.add(id(held))
                package = _package_of(vars(held).get("__name__"))
                if package not in found and package not in sys.stdlib_module_names:
                    found.add(package)
                    packages.append(package)
                    yield package


_GENERATED = ("__init__", "__eq__", "__hash__", "__repr__", "__setattr__")
"""The methods that `dataclasses` writes. A named tuple's `__new__` is known by its globals."""


def _set_up_started_by(kind: Any, frame: types.FrameType) -> Callable[[], None] | None:
    """Handles the start of a frame. For set-up, which belongs in no graph, gives what ends it."""
    trace, code = current(), frame.f_code
    if kind is _Kind.IMPORT:
        return lambda: None
    if kind is _Kind.VARIABLE:
        if execution.is_eager():
            hidden_state.note_variable_access(frame)
        return None
    if kind is _Kind.REWRITTEN and not _is_called_by_library(frame):
        return None
    owner = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    if code.co_name == "__init__" and owner is not None and trace.paths.find(owner) is None:
        trace.made(owner)
    if code.co_name in _SET_UP and (end := trace.library.build_started_by(frame, owner)):
        return end
    if kind is _Kind.STATEFUL or kind is _Kind.MAY_DRAW:
        trace.library.meet(code, owner if code.co_varnames[:1] == ("self",) else None)
    elif kind is _Kind.REWRITTEN and switch.is_tracing():
        trace.library.swaps.guard_callback(code, owner)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            crossing.absorb(frame.f_locals.get(name))
    elif kind is _Kind.UNREWRITTEN and switch.is_tracing():
        _catch(frame, owner)
    return None


def _is_operator(frame: types.FrameType) -> bool:
    module = frame.f_globals.get("__name__")
    is_ours = module not in runs_unrewritten_code and origins.module_origin(module) is Origin.OURS
    return is_ours and not code_swaps.takes_calls_from_stubs(frame.f_code)


def _is_called_by_library(frame: types.FrameType) -> bool:
    caller = code_swaps.caller_of(frame)
    return not (caller is None or switch.is_rewritten(caller.f_code) or _is_operator(caller))


def _until_return(frame: types.FrameType, theirs: Any, finish: Callable[[], None]) -> Any:
    def follow(frame: types.FrameType, event: str, argument: Any) -> Any:
        nonlocal theirs
        theirs = theirs and theirs(frame, event, argument)
        if event == "return":
            finish()
        return follow

    frame.f_trace_lines = theirs is not None
    return follow


def _catch(frame: types.FrameType, owner: Any) -> None:
    trace, code, caller = current(), frame.f_code, code_swaps.caller_of(frame)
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
    if not fresh or len(known) > _MOST_RESTARTS:
        kind = "outside-iterator" if code.co_flags & inspect.CO_GENERATOR else "no-source"
        refuse(kind, f"A library runs `{code.co_name}`, which could not be rewritten.", site)
    # The library is likely to call other methods of the object too, so one restart serves all.
    is_users = origins.origin_of(type(owner)) is Origin.USER
    trace.memory.callbacks += map(weakref.ref, [*fresh, *([type(owner)] if is_users else [])])
    retries.restart()


def _functions_of(frame: types.FrameType, owner: Any) -> list[Any]:
    code = frame.f_code
    if owner is None and code.co_flags & inspect.CO_VARARGS:
        owner = next(iter(frame.f_locals[code.co_varnames[code.co_kwonlyargcount]]), None)
    for base in type(owner).__mro__:
        for value in vars(base).values():
            if type(value) is types.FunctionType and rewriting.original_code(value) is code:
                if origins.origin_of(base) is not Origin.USER:
                    _exempt.add(code)
                return [value]
    # After `gc.freeze` the collector lists no older function, but its caller may have it at hand.
    at_hand = frame.f_back.f_locals.values() if frame.f_back else ()
    candidates = (v for v in (*gc.get_referrers(code), *at_hand) if type(v) is types.FunctionType)
    return list({id(each): each for each in candidates if each.__code__ is code}.values())
