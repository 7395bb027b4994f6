"""`with`: a library's context manager runs as it is, and the user's is traced."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._context import TraceLocal, current, refuse
from inscope._state import handlers, origins
from inscope._state.handlers import Handler
from inscope._state.origins import Origin
from inscope._tracing.core import handling, ops, refusals
from inscope._tracing.host import modes
from inscope._tracing.objects import attributes, expressions
from inscope._values.standins import Choice

_FROM_GENERATOR = type(contextlib.contextmanager(lambda: iter(()))())
_entered_by_name: TraceLocal[list[Any]] = TraceLocal(list)
"""The libraries' context managers that no `with` statement of their own will leave."""


def traced(manager: Any) -> Any:
    """What a `with` statement enters in place of `manager`."""
    if type(manager) is Choice:
        refuse("cannot-carry", "A tensor decides which context manager is entered.")
    if type(manager) in modes.MANAGERS:
        return modes.Entered(manager)
    if issubclass(type(manager), tf.GradientTape) and not current().journal.is_local(manager):
        refuse(
            "eager-only", "This tape was made outside the function, loop or branch that enters it."
        )
    return manager if _is_librarys(manager) else _Managed(manager)


def _is_librarys(manager: Any) -> bool:
    is_generator = type(manager) is _FROM_GENERATOR
    frame = getattr(vars(manager).get("gen"), "gi_frame", None) if is_generator else None
    if frame is not None:
        return origins.module_origin(frame.f_globals.get("__name__")) is Origin.LIBRARY
    enter = origins.lookup(type(manager), "__enter__")
    if enter is None or type(manager) is contextlib.nullcontext:
        return True
    is_test = origins.module_of(manager) == "unittest.case"
    return is_test or origins.origin_of(enter) is Origin.LIBRARY


def noting(method: Callable[..., Any], enters: bool) -> Callable[..., Any]:
    """`__enter__` or `__exit__` as the program calls it by name, and as `ExitStack` does."""

    def call(manager: Any, /, *args: Any, **kwargs: Any) -> Any:
        entered = _entered_by_name.get()
        entered[:] = [other for other in entered if other is not manager]
        result = method(manager, *args, **kwargs)
        if enters and _is_librarys(manager):
            entered.append(manager)
        return result

    return call


class _Managed:
    """A context manager whose two methods are traced."""

    def __init__(self, manager: Any) -> None:
        self._manager, self._handler = manager, Handler(None, True)
        self._entered_before = len(_entered_by_name.get())

    def __enter__(self) -> Any:
        entered = self._call("__enter__")
        handlers.enclosing.get().append(self._handler)
        is_suppress = type(self._manager) is contextlib.suppress
        suppressed = vars(self._manager)["_exceptions"] if is_suppress else ()
        self._ended = handling.starting(suppressed, cleans_up=True)
        return entered

    def __exit__(self, kind: Any, error: Any, traceback: types.TracebackType | None) -> bool:
        handlers.enclosing.get().remove(self._handler)
        self._ended()
        if kind is None or issubclass(kind, Exception):
            refusals.refuse_if_internal(error)
            swallows = self._call("__exit__", kind, error, traceback)
            return kind is not None and expressions.known_truth(swallows)
        # The attempt is given up. The journal undoes what `__enter__` did, but for these.
        while len(_entered_by_name.get()) > self._entered_before:
            _entered_by_name.get().pop().__exit__(kind, error, traceback)
        return False

    def _call(self, name: str, *args: Any) -> Any:
        method = attributes.class_attribute(type(self._manager), name)
        return ops.call(method, self._manager, *args)
