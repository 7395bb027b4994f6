"""Turning an exception, or a call that the tracer does not know, into a refusal."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from inscope._context import refuse
from inscope._state.origins import Origin, module_origin
from inscope._tracing.core import sites, switch


def refuse_error(error: BaseException) -> NoReturn:
    summary = " ".join(str(error).split())[:300]
    refuse(
        "eager-only",
        f"In a graph it raises {type(error).__name__}: {summary}",
        sites.site_of_error(error),
    )


def is_from_library(error: BaseException) -> bool:
    """Whether a library raised `error`, and so may not have done so eagerly."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        origin = module_origin(frame.f_globals.get("__name__"))
        if origin is Origin.LIBRARY or switch.is_rewritten(frame.f_code):
            return origin is Origin.LIBRARY
    return False


def refuse_call(function: Any, *_: Any, **__: Any) -> NoReturn:
    name = getattr(function, "__qualname__", type(function).__qualname__)
    refuse(
        "unknown-call",
        f"`{name}` is not known to be free of effects, so it cannot run once for all calls.",
    )


def as_python(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Lets Python do what the program asked for. An exception from that is the program's own."""
    return function(*args, **kwargs)
