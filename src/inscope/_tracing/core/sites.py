"""Where in the program's source the trace is, or an exception was raised."""

from __future__ import annotations

import itertools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from inscope._state.origins import Origin, module_origin
from inscope._tracing.core import switch
from inscope.errors import Site


def run_as_program(program: Callable[[], Any]) -> Any:
    """Calls `program`. This frame is where `program_frames` stops."""
    return program()


def program_frames() -> Iterator[types.FrameType]:
    """The frames of the traced program, innermost first."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not run_as_program.__code__:
        yield frame
        frame = frame.f_back


def is_users(frame: types.FrameType) -> bool:
    """Whether `frame` runs the user's code, rewritten."""
    origin = module_origin(frame.f_globals.get("__name__"))
    return origin is Origin.USER and switch.is_rewritten(frame.f_code)


def user_frame() -> types.FrameType | None:
    return next(filter(is_users, program_frames()), None)


def site_of_error(error: BaseException) -> Site | None:
    """The innermost line of the user's code that `error` has come through."""
    site, entry = None, error.__traceback__
    while entry is not None:
        if is_users(entry.tb_frame):
            site = site_of(entry.tb_frame.f_code, entry.tb_lineno, entry.tb_lasti)
        entry = entry.tb_next
    return site


def site_of(code: types.CodeType, line: int, instruction: int = -1) -> Site:
    columns = None
    if instruction >= 0 and hasattr(code, "co_positions"):
        first, last, start, end = next(
            itertools.islice(code.co_positions(), instruction // 2, None)
        )
        if first == line and start is not None:
            columns = (start, end if last == first else None)
    return Site(code.co_filename, line, code.co_name, columns)
