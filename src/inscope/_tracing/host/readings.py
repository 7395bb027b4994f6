"""Calls that the entry makes on each run, since they read a setting or a cache."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from inscope._context import current, refuse, speaks_for_program
from inscope._state import containers
from inscope._tracing.containers import copies, pinning
from inscope._tracing.core import ops, refusals
from inscope._tracing.host import effects
from inscope._tracing.reads import access, lifting
from inscope._values import parts


def read(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The result is old state like any other."""
    trace = current()
    args, kwargs = _as_constants(args, kwargs)
    operands = [trace.paths.find(arg) or arg for arg in args]
    named, label = tuple(kwargs.items()), f"{getattr(function, '__name__', 'a call')}(...)"
    with trace.outside():
        try:
            node = refusals.as_python(
                trace.paths.call, _apply, function, named, *operands, label=label
            )
        except Exception as error:
            # The program may handle it, as `os.environ.get` does.
            failure = trace.paths.call(_failure, function, named, *operands, label=label)
            trace.paths.guard("{0} is {1}", failure, type(error), label=label)
            raise
    return lifting.lift(node)


def _as_constants(args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    args, kwargs = pinning.pinned(copies.host_arguments(args)), pinning.pinned(kwargs)
    if any(containers.is_container(arg) for arg in args) or parts.holds_graph_values(kwargs):
        refuse("unknown-call", "A cached function is called with a value that may change.")
    return args, kwargs


@speaks_for_program
def _apply(function: Callable[..., Any], named: Any, *args: Any) -> Any:
    return function(*args, **dict(named))


def _failure(function: Callable[..., Any], named: Any, *args: Any) -> type | None:
    try:
        _apply(function, named, *args)
    except Exception as error:
        return type(error)
    return None


def cached(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A function under `lru_cache`.

    The entry calls it whichever way the graph then goes. So in a tensor branch or loop, a call
    that the cache cannot answer yet must be one that has no effect.
    """
    if len(current().journal.regions) > 1 and _misses(function, *_as_constants(args, kwargs)):
        before = len(access.write_sites.get()), len(effects.places.get())
        ops.call(function.__wrapped__, *args, **kwargs)
        if before != (len(access.write_sites.get()), len(effects.places.get())):
            refuse("unknown-call", "A cached function has an effect, in a tensor branch or loop.")
    return read(function, *args, **kwargs)


class _Miss(BaseException):
    pass


def _misses(function: Any, args: Any, kwargs: dict[str, Any]) -> bool:
    """The cache cannot be looked into, so the call is stopped as the function behind it starts."""
    code = getattr(function.__wrapped__, "__code__", None)

    def stop(frame: types.FrameType, event: str, argument: Any) -> None:
        if frame.f_code is code:
            raise _Miss

    if code is None:
        return True
    watcher = sys.gettrace()
    with current().outside():
        sys.settrace(stop)
        try:
            refusals.as_python(function, *args, **kwargs)
        except _Miss:
            return True
        finally:
            sys.settrace(watcher)
    return False
