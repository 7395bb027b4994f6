"""Turning an exception, or a call that the tracer does not know, into a refusal."""

from __future__ import annotations

import dis
import itertools
import traceback
import types
from collections.abc import Callable
from typing import Any, NoReturn

from inscope._context import refuse, speaking_for_program, speaks_for_program
from inscope._rewrite import operators
from inscope._state import origins
from inscope._state.origins import Origin, module_origin
from inscope._tracing.core import sites, switch

_PLAIN_OPERATORS = vars(operators)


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
    if _draws_at_random(function):
        remedy = "Draw from a `tf.random.Generator`, or draw outside and pass the numbers in."
        refuse("unknown-call", f"`{name}` draws other numbers on each call.", remedy=remedy)
    reason = f"`{name}` is not known to be free of effects, so it cannot run once for all calls."
    refuse("unknown-call", reason)


def _draws_at_random(function: Any) -> bool:
    """It decides only the advice: `trust` would repeat one draw for ever."""
    owner = getattr(function, "__objclass__", None) or getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or origins.module_of(owner)
    return f"{module}.".startswith(("random.", "_random.", "secrets.", "numpy.random."))


@speaks_for_program
def as_python(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Lets Python do what the program asked for. An exception from that is the program's own."""
    return function(*args, **kwargs)


def refuse_if_internal(error: BaseException | None) -> None:
    """Keeps a fault of ours from the program, which would crash on it or take it for its own."""
    if isinstance(error, Exception) and _is_internal(error):
        refuse("internal", describe_fault(error), sites.site_of_error(error))


def describe_fault(error: BaseException) -> str:
    ours = [entry for entry in sites.entries_of(error) if _origin(entry) is Origin.OURS]
    places = (sites.site_of(entry.tb_frame.f_code, entry.tb_lineno) for entry in ours[-1:])
    return f"{type(error).__name__} at {next(places, 'an unknown place')}: {error}"


def _is_internal(error: Exception) -> bool:
    """TensorFlow drops its own frames from a traceback, so a hook of ours must speak for it."""
    inward = list(sites.entries_of(error))
    past_program = list(itertools.takewhile(lambda e: not _is_programs(e), reversed(inward)))
    ours = [entry for entry in past_program if _origin(entry) is Origin.OURS]
    if not ours:
        return False
    raiser = next(entry for entry in past_program if _origin(entry) is not Origin.STANDARD)
    if raiser is not ours[0]:
        return not any(map(_speaks_for_program, ours))  # A library raised it; who called that?
    return not (_speaks_for_program(raiser) or _is_raised_on_purpose(error, raiser))


def _origin(entry: types.TracebackType) -> Origin:
    return module_origin(entry.tb_frame.f_globals.get("__name__"))


def _is_programs(entry: types.TracebackType) -> bool:
    return _origin(entry) is Origin.USER or switch.is_rewritten(entry.tb_frame.f_code)


def _speaks_for_program(entry: types.TracebackType) -> bool:
    frame = entry.tb_frame
    return frame.f_code in speaking_for_program or frame.f_globals is _PLAIN_OPERATORS


def _is_raised_on_purpose(error: Exception, entry: types.TracebackType) -> bool:
    is_raise = entry.tb_frame.f_code.co_code[entry.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    return is_raise and not isinstance(error, (AssertionError, NotImplementedError))
