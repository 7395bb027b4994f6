"""The calls of one compiled function: the cache of entries, retracing and fallback."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import types
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from inscope._compat import functions
from inscope._context import thread
from inscope._dispatch import budget, compiler, eager_call, records, saving, signatures, turns
from inscope._dispatch.entry import Entry, Miss, Refused
from inscope._dispatch.recovery import Undone
from inscope._state import origins
from inscope._tracing import session
from inscope._tracing.calls import nested
from inscope._tracing.core import keeping, sites
from inscope._tracing.core.trace import Memory, Trace
from inscope._tracing.libraries import layer_scopes
from inscope.errors import CompileError, FallbackWarning, RetraceWarning, Site

ATTRIBUTE = "_inscope_caller"
"""Where a `tf.function` object keeps its `Caller`."""
MOST_ENTRIES = 1_024
"""Enough for a function that is called with each variable of a large model in turn."""
_MOST_SHARED = 16
_MOST_REFUSALS = 3
_IN_PIECES = "runs in pieces: that line runs eagerly instead, and the rest as graphs."
_MOST_TRACES_TO_SET_UP = 4
"""To learn which branches a call takes, where they build layers. Past that it runs eagerly."""
_NOT_RESULTS = frozenset({Miss, Refused, Undone})
_NO_ENTRY = Miss(-2, "")


@dataclasses.dataclass
class Mode:
    """What `enable` has set."""

    is_enabled: bool = False
    is_strict: bool = False


mode = Mode()


@dataclasses.dataclass
class _Shared:
    """What the functions that one method gives for its instances have in common."""

    memory: Memory = dataclasses.field(default_factory=Memory)
    entries: tuple[Entry, ...] = ()
    has_warned: bool = False
    notes_warm_calls: bool = False
    """Whether an entry serves calls that a saved model holds apart, or refuses them."""


_methods: weakref.WeakKeyDictionary[Any, dict[str, _Shared]] = weakref.WeakKeyDictionary()
_served: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class Caller:
    in_pieces: Callable[[Any, bool, CompileError], Callable[..., Any]]
    """Gives a refused target, to be run in pieces. The layer that does that sets it."""

    def __init__(self, function: Any) -> None:
        self.owner_id = id(function)
        self.python_function = function.python_function
        self.target, self.instance = functions.target_of(function)
        self.is_managed = functions.is_plain(function) and (
            hasattr(function, "strict")
            or nested.is_managed(self.target, self.instance and self.instance())
        )
        self.is_users = origins.origin_of(inspect.unwrap(self.target)) is not origins.Origin.LIBRARY
        self.name, self.site = describe(self.target)
        self.record = records.record_for(self.name, self.site) if self.is_managed else None
        self.names = functions.positional_names(self.target)
        self.entries: tuple[Entry, ...] = ()
        self.shared = self._find_shared(function)
        self.signatures = saving.Seen()
        self.traces = 0
        self._budget = budget.Budget()
        self._refusals: list[CompileError] = []
        self._pieces: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of a function starts with no entries.
        return type(None), ()

    def _find_shared(self, function: Any) -> _Shared:
        if self.instance is None or type(self.target) is not types.FunctionType:
            return _Shared()
        key = repr((functions.options_of(function), function.input_signature))
        return _methods.setdefault(self.target, {}).setdefault(key, _Shared())

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.record.calls += 1  # type: ignore[union-attr]
        self._budget.calls += 1
        given = args if self.instance is None else (self.instance(), *args)
        named = kwargs
        if len(given) < len(self.names):
            given, named = signatures.by_position(self.target, given, kwargs)
        if self.shared.notes_warm_calls:
            self.signatures.add((given[self.instance is not None :], named))
        for entry in self.entries:
            result = entry.call(self.target, given, named)
            if type(result) not in _NOT_RESULTS:
                return result
            if type(result) is Undone and not result.may_retrace:
                return self._redo(function, result, given, named)
            if type(result) is Refused and function.input_signature is None:
                return self._fall_back(function, result.error, given, named)
            if type(result) is not Miss:
                break
        with self.signatures.adding((given[self.instance is not None :], named)):
            return self._call_slowly(function, given, named, args, kwargs)

    def _call_slowly(
        self, function: Any, given: Any, named: Any, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        cast = signatures.cast(function, args, kwargs)
        if cast is not None:
            given, named = (*given[: self.instance is not None], *cast[0]), cast[1]
        is_method = self.instance is not None
        loops = self.record.loops  # type: ignore[union-attr]
        request = compiler.Request(
            function, self.name, self.site, self.target, given, named, is_method, loops
        )
        for _ in range(_MOST_TRACES_TO_SET_UP):
            result = self._serve(request)
            if type(result) is not Undone or not result.may_retrace:
                break
        if type(result) is Undone:
            return self._redo(function, result, given, named)
        if type(result) is not Refused:
            return result
        return self._fall_back(function, result.error, given, named)

    def _serve(self, request: compiler.Request) -> Any:
        while True:
            known, furthest = self.shared.entries, _NO_ENTRY
            for entry in dict.fromkeys((*self.entries, *known)):
                result = entry.call(request.target, request.args, request.kwargs)
                if type(result) is not Miss:
                    # A graph that another instance has traced is one of this one's from now on.
                    self.traces += entry not in self.entries and type(result) not in _NOT_RESULTS
                    self._remember(entry, is_last=type(result) is Refused)
                    return result
                furthest = max(furthest, result, key=lambda miss: miss.progress)
            if len(self._refusals) >= _MOST_REFUSALS:
                return Refused(self._refusals[-1])
            if not (self.shared.memory.needs_graph or self._budget.allows_trace()):
                return Undone()
            with turns.taking(session.lock) as has_turn:
                if not has_turn:
                    return Undone()
                # Another thread may have traced the same call while this one waited.
                if self.shared.entries is known:
                    compiled = self._compile(request, furthest)
                    break
        try:
            return _run_first(compiled, request)
        finally:
            compiled.trace.release()

    def _compile(self, request: compiler.Request, miss: Miss) -> compiler.Compilation:
        assert self.record is not None
        cause = "first call" if miss is _NO_ENTRY else f"{miss.label} changed"
        if miss is _NO_ENTRY and self.traces:
            cause = "the last trace was good for one call"
        self.record.note_pitfall(miss.site, f"would not see that {miss.label} changed")
        keeping.keep_sources()
        compiled = compiler.compile_call(request, self.shared.memory)
        self.record.note_trace(compiled.trace, cause)
        if not self.is_users:
            functions.show_graph(request.function, compiled.function)
        if compiled.refusal is not None:
            self._refusals.append(compiled.refusal)
        elif compiled.error is None:
            self.traces += 1
            layer_scopes.note(request.function, request.args, request.kwargs)
            self.signatures.add_traced((request.args[request.is_method :], request.kwargs))
            note_inner_calls(compiled.trace)
            self._warn_of_storm(cause)
        is_refusal = compiled.refusal is not None
        if request.function.input_signature is None:
            self.shared.notes_warm_calls |= is_refusal or saving.serves_many(compiled.trace)
        if compiled.entry is not None:
            is_slower = not self._refusals and saving.has_open_sizes(compiled.trace)
            self._remember(compiled.entry, is_last=is_refusal or is_slower)
            alive = (entry for entry in self.shared.entries if entry.is_alive)
            self.shared.entries = (compiled.entry, *alive)[:_MOST_SHARED]
        return compiled

    def _remember(self, entry: Entry, is_last: bool) -> None:
        """The newest entry is tried first, unless it is a refusal or has open sizes."""
        others = [other for other in self.entries if other is not entry and other.is_alive]
        others = others[: MOST_ENTRIES - 1]
        self.entries = (*others, entry) if is_last else (entry, *others)

    def _warn_of_storm(self, cause: str) -> None:
        assert self.record is not None
        text = self._budget.note_trace(self.name, cause, not self.shared.memory.needs_graph)
        if self.traces == 1 and self.is_users and self.instance is None:
            text = self.record.births.note_function(self.name, self.record.calls)
        if text is not None:
            warn(RetraceWarning(text), self.site)

    def _fall_back(self, function: Any, error: CompileError, given: Any, named: Any) -> Any:
        """A function that a refused one calls is refused too, and one warning serves for both."""
        is_nested = thread.falling_back
        if is_strict(function) and not is_nested:
            raise copy.copy(error)
        if not (self.shared.has_warned or is_nested):
            warn(FallbackWarning(f"{error}\n{self.name} {_IN_PIECES}"), error.site)
            self.shared.has_warned = True
        if self._pieces is None:
            jit_compile = functions.options_of(function).jit_compile
            self._pieces = self.in_pieces(self.target, jit_compile, error)
        return self._run_eagerly(self._pieces, given, named, error)

    def _redo(self, function: Any, undone: Undone, given: Any, named: Any) -> Any:
        if undone.is_refusal and isinstance(undone.error, CompileError):
            return self._fall_back(function, undone.error, given, named)
        return self._run_eagerly(self.target, given, named, undone.error)

    def _run_eagerly(self, target: Any, given: Any, named: Any, cause: Exception | None) -> Any:
        """`cause` is raised instead if the function uses what only a graph has."""
        self.record.eager_calls += 1  # type: ignore[union-attr]
        was_falling_back, thread.falling_back = thread.falling_back, True
        try:
            return eager_call.call(target, given, named)
        except RuntimeError as failure:
            if cause is None or "eager execution is enabled" not in str(failure):
                raise
            raise copy.copy(cause) from failure
        except StopIteration:
            if not isinstance(cause, StopIteration):
                raise
            raise cause from None  # Code for `tf.function` catches this one too.
        finally:
            thread.falling_back = was_falling_back


def caller_of(function: Any) -> Caller:
    caller: Caller | None = vars(function).get(ATTRIBUTE)
    # Decorators copy a function's attributes to their wrapper, and may replace what it wraps.
    if (
        not caller
        or caller.owner_id != id(function)
        or caller.python_function is not function.python_function
    ):
        caller = vars(function)[ATTRIBUTE] = Caller(function)
        _served[id(function)] = function
    return caller


def awaiting_export() -> list[Any]:
    """The functions with calls that a saved model would hold, and that TensorFlow has not seen."""
    alive = filter(None, (reference() for reference in _served.valuerefs()))
    unsigned = (function for function in alive if function.input_signature is None)
    return [function for function in unsigned if caller_of(function).signatures.awaits_export]


def note_inner_calls(trace: Trace) -> None:
    """A saved model holds the calls that one compiled function makes of another too."""
    for call in nested.made_calls.of(trace):
        function, owner = call.function, call.owner
        bound = function.__get__(*owner, type(*owner)) if owner else function
        if functions.is_compiled(bound):
            caller_of(bound).signatures.add_inner(call)


def _run_first(compiled: compiler.Compilation, request: compiler.Request) -> Any:
    if compiled.refusal is not None:
        return Refused(compiled.refusal)
    arguments = request.target, request.args, request.kwargs
    result = compiled.entry.call(*arguments) if compiled.entry else _NO_ENTRY
    if type(result) is not Miss:
        return result
    result = compiled.once()(*arguments)
    if compiled.error is None or type(result) is Undone:
        return result
    compiled.error.args = result
    raise compiled.error


def is_strict(function: Any) -> bool:
    own = getattr(function, "strict", None)
    return mode.is_strict if own is None else bool(own)


def warn(warning: Warning, site: Site | None) -> None:
    records.logger.info("%s", warning)
    filename, line = (site.filename, site.line) if site else ("<unknown>", 0)
    warnings.warn_explicit(warning, type(warning), filename, line)


def describe(target: Any) -> tuple[str, Site | None]:
    """A callable's name, and the place where it is defined."""
    target = inspect.unwrap(getattr(target, "func", target)) if callable(target) else target
    if not hasattr(target, "__qualname__"):
        target = getattr(type(target), "__call__", target)  # noqa: B004 (the method is wanted)
    code = getattr(target, "__code__", None)
    name = str(getattr(target, "__qualname__", "function")).rpartition("<locals>.")[2]
    return name, sites.site_of(code, code.co_firstlineno) if isinstance(
        code, types.CodeType
    ) else None
