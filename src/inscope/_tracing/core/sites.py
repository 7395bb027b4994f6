"""Where in the program's source the trace is, or an exception was raised."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import linecache
import os
import pathlib
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from typing import Any

from inscope._context import speaking_for_program
from inscope._state.origins import Origin, module_origin
from inscope._tracing.core import switch, unwatched
from inscope.errors import Site


def run_as_program(program: Callable[[], Any]) -> Any:
    """Calls `program`. This frame is where `program_frames` stops."""
    return program()


# Python keeps frames in small chunks, and maps one anew for each call that crosses an edge. A trace
# runs deep and crosses thousands. A frame this large gets a chunk with as much room again.
run_as_program.__code__ = run_as_program.__code__.replace(co_stacksize=2**16)


def program_frames() -> Iterator[types.FrameType]:
    """The frames of the traced program, innermost first."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not run_as_program.__code__:
        yield frame
        frame = frame.f_back


def is_users(frame: types.FrameType) -> bool:
    """Whether `frame` runs the user's code, rewritten."""
    return switch.is_rewritten(frame.f_code) and _origin(frame) is Origin.USER


def is_in_users_code() -> bool:
    """Whether what the tracer is doing was asked for by the user's code, not by a library's."""
    origins = (module_origin(frame.f_globals.get("__name__")) for frame in program_frames())
    return next((o for o in origins if o in (Origin.USER, Origin.LIBRARY)), None) is Origin.USER


def user_frame() -> types.FrameType | None:
    return next(filter(is_users, program_frames()), None)


def site_of_error(error: BaseException) -> Site | None:
    """The innermost line of rewritten code that `error` has come through, as `in_own_code`."""
    own = inner = None
    for entry in entries_of(error):
        if is_users(entry.tb_frame):
            inner = site_of(entry.tb_frame.f_code, entry.tb_lineno, entry.tb_lasti)
            own = inner if _is_own(entry.tb_frame) else own
    return dataclasses.replace(own, inner=inner) if own and own is not inner else inner


def site_of_op(op: Any) -> Site | None:
    """The innermost line of the user's own that built an op."""
    for frame in reversed(list(op.traceback or ())):
        if frame.lineno and _is_own_file(frame.filename):
            return Site(frame.filename, frame.lineno, frame.name, None)
    return None


def entries_of(error: BaseException) -> Iterator[types.TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code not in unwatched.transparent:
            yield entry
        entry = entry.tb_next


def in_own_code(site: Site | None, definition: Site | None) -> Site | None:
    """A line that the user wrote, with `site` or the running line as `inner` if that is not one.

    It is the first of these: `site`; the innermost line in the compiled call; the `definition` of
    the compiled function; the innermost line outside, such as a call of `fit`.
    """
    if site is not None and _is_own_file(site.filename):
        return site
    inside = list(program_frames())
    running = _innermost_asked_for(inside)
    inner = site or (running and _site_of_frame(running))
    own = next(map(_site_of_frame, filter(_is_own, inside)), None)
    if own is None and definition is not None and _is_own_file(definition.filename):
        own = definition
    outside = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    own = own or next(map(_site_of_frame, filter(_is_own, outside)), None)
    if own is None:
        return inner or definition
    return own if inner == own else dataclasses.replace(own, inner=inner)


def _innermost_asked_for(frames: list[types.FrameType]) -> types.FrameType | None:
    """The innermost frame, but for those that the tracer runs to build a loop or a branch."""
    found, is_asked_for = None, False
    for frame in reversed(frames):
        origin = _origin(frame)
        if origin is Origin.USER or (origin is Origin.LIBRARY and is_asked_for):
            found, is_asked_for = frame, True
        elif origin is Origin.OURS:
            is_asked_for = frame.f_code in speaking_for_program
    return found


def _origin(frame: types.FrameType) -> Origin:
    return module_origin(frame.f_globals.get("__name__"))


def _is_own(frame: types.FrameType) -> bool:
    return _origin(frame) is Origin.USER and _is_own_file(frame.f_code.co_filename)


def _is_own_file(filename: str) -> bool:
    """Whether a file can be shown, and is no part of an installed package."""
    return not is_installed(filename) and bool(linecache.getlines(filename))


@functools.cache
def is_installed(filename: str) -> bool:
    """An installer leaves its records in the folder on `sys.path` that it has filled."""
    return _is_in_installation(os.path.dirname(os.path.abspath(filename)), tuple(sys.path))


@functools.cache
def _is_in_installation(folder: str, search_path: tuple[str, ...]) -> bool:
    if folder in _absolute(search_path):
        return any(pathlib.Path(folder).glob("*.dist-info"))
    parent = os.path.dirname(folder)
    return parent != folder and _is_in_installation(parent, search_path)


@functools.lru_cache(1)
def _absolute(search_path: tuple[str, ...]) -> set[str]:
    return set(map(os.path.abspath, search_path))


def _site_of_frame(frame: types.FrameType) -> Site:
    return site_of(frame.f_code, frame.f_lineno, frame.f_lasti)


def site_of(code: types.CodeType, line: int, instruction: int = -1) -> Site:
    columns = None
    if instruction >= 0 and hasattr(code, "co_positions"):
        first, last, start, end = next(
            itertools.islice(code.co_positions(), instruction // 2, None)
        )
        if first == line and start is not None:
            columns = (start, end if last == first else None)
    return Site(code.co_filename, line, code.co_name, columns)
