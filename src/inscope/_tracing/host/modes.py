"""`np.errstate` and `warnings.catch_warnings`, which change what a pure call does in their block.

They take effect while tracing. The entry does not enter them, so in their block a pure call runs
at once, on values to which the trace is then tied.
"""

from __future__ import annotations

import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from inscope._context import TraceLocal, current
from inscope._state import origins
from inscope._tracing.containers import pinning
from inscope._tracing.core import refusals
from inscope._tracing.libraries import crossing

MANAGERS = (np.errstate, warnings.catch_warnings)
_entered: TraceLocal[list[Any]] = TraceLocal(list)
_guards_errors: TraceLocal[bool] = TraceLocal(bool)


def is_altered() -> bool:
    return bool(_entered.get())


def filters_warnings() -> bool:
    return any(type(manager) is warnings.catch_warnings for manager in _entered.get())


def guard_numpy_errors(function: Callable[..., Any]) -> None:
    """NumPy's result is built into the graph, and the caller's `errstate` may make it an error."""
    is_numpys = type(function) is np.ufunc or origins.module_of(function).split(".")[0] == "numpy"
    if is_numpys and not (is_altered() or _guards_errors.get()):
        _guards_errors.set(True)
        current().paths.guard("{0}() == {1}", np.geterr, np.geterr(), label="np.errstate")


def make(cls: type, /, *args: Any, **kwargs: Any) -> Any:
    kwargs = pinning.pinned(kwargs)
    if kwargs.get("record") or kwargs.get("call") is not None:
        refusals.refuse_call(cls)
    return current().made(refusals.as_python(cls, *args, **kwargs))


class Entered:
    """What a `with` statement enters in place of one of `MANAGERS`."""

    def __init__(self, manager: Any) -> None:
        if not current().journal.birth(manager):
            refusals.refuse_call(type(manager))
        self._manager = manager

    def __enter__(self) -> None:
        self._manager.__enter__()
        _entered.get().append(self._manager)

    def __exit__(self, kind: Any, error: Any, traceback: types.TracebackType | None) -> None:
        _entered.get().remove(self._manager)
        self._manager.__exit__(kind, error, traceback)


def add_filter(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    """`simplefilter` or `filterwarnings`, which `catch_warnings` must undo."""
    if not filters_warnings():
        refusals.refuse_call(function)
    crossing.run(function, *pinning.pinned(args), **pinning.pinned(kwargs))


def is_silenced(message: Any, category: Any) -> bool:
    """Whether the block's filters drop a warning. It is raised if they make it an error."""
    with warnings.catch_warnings(record=True) as shown:
        refusals.as_python(warnings.warn, pinning.pinned(message), category)
    return not shown
