"""What only leaves the function, such as `print`, is listed, and replayed once the graph has run.

The list is carried through loops and branches like any of the program's own.
"""

from __future__ import annotations

import contextlib
import logging
import sys
import types
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import tensorflow as tf

from inscope._context import TraceLocal, current, refuse
from inscope._state.slots import Item
from inscope._tracing.containers import copies, list_methods, pinning
from inscope._tracing.core import sites
from inscope._tracing.host import log_hooks, text, variable_text, warning_filters
from inscope._values import parts
from inscope.errors import Site

recorded: TraceLocal[list[tuple[_Replay, Any, Any, Any]]] = TraceLocal(list)
places: TraceLocal[list[Site | None]] = TraceLocal(list)
_speakers: TraceLocal[dict[Hashable, _Replay]] = TraceLocal(dict)


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    is_method = "." in getattr(function, "__qualname__", "")
    if function is print:
        if current().journal.is_written(Item(vars(sys), "stdout")):
            refuse("unknown-call", "`print` is called while the function has redirected it.")
        args = tuple(arg if parts.is_tensor(arg) else text.to_str(arg) for arg in args)
    if function is warnings.warn and not current().is_guest:
        warning_filters.raise_if_error(*args, **kwargs)
    record(function, args[:is_method], args[is_method:], kwargs)


def record(
    function: Callable[..., Any],
    receiver: tuple[Any, ...],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> None:
    trace = current()
    with variable_text.is_wanted.holding(True):
        named = tuple((k, v if k == "file" else copies.frozen(v)) for k, v in kwargs.items())
        args = (*receiver, *copies.frozen(tuple(args)))
    site = trace.site()
    if trace.is_guest:
        # No entry will replay it, so it happens now, as under `tf.function`.
        if parts.holds_graph_values(args):
            refuse("foreign-graph", "A tensor's value is printed. Use `tf.print`.")
        function(*pinning.pinned(args), **dict(named))
        return
    places.get().append(site)
    frame = sites.user_frame()
    speaker = code_at(site)
    replay = _speakers.get().setdefault((site, function), _Replay(speaker, frame, function))
    logger = _logger_of(function, args)
    seen = () if logger is None else log_hooks.state_seen_by(logger, next(iter(receiver), None))
    list_methods.append(recorded.get(), (replay, args, named, seen))


_AS_IT_IS = contextlib.nullcontext()
_REPLAYED = " (replayed)"
_CALL = (lambda function, args, kwargs: function(*args, **kwargs)).__code__


def code_at(site: Site | None) -> types.CodeType:
    """Code that appears to stand at the user's line, which `logging` and `warnings` report."""
    if site is None:
        return _CALL
    name = f"{site.function}{_REPLAYED}"
    place = {"co_filename": site.filename, "co_firstlineno": site.line, "co_name": name}
    return _CALL.replace(**place)  # type: ignore[arg-type]


class _Replay:
    __slots__ = ("function", "speak")

    def __init__(
        self, code: types.CodeType, frame: types.FrameType | None, function: Callable[..., Any]
    ) -> None:
        self.speak = types.FunctionType(code, frame.f_globals if frame else {})
        self.function = function


def replay(calls: list[tuple[_Replay, Any, Any, Any]]) -> None:
    for effect, args, named, seen in calls:
        logger = _logger_of(effect.function, args)
        if logger is not None:
            logger.addFilter(_name_the_function)
        try:
            with log_hooks.restored(seen) if seen else _AS_IT_IS:
                effect.speak(effect.function, args, dict(named))
        finally:
            if logger is not None:
                logger.removeFilter(_name_the_function)


def _logger_of(function: Callable[..., Any], args: Sequence[Any]) -> logging.Logger | None:
    if getattr(function, "__module__", None) == tf.get_logger.__module__:
        return tf.get_logger()  # type: ignore[no-any-return]
    if getattr(function, "__module__", None) != "logging":
        return None
    receiver = args[0] if "." in function.__qualname__ else logging.root
    return getattr(receiver, "logger", receiver)


def _name_the_function(record: logging.LogRecord) -> bool:
    record.funcName = record.funcName.removesuffix(_REPLAYED)
    return True
