"""Where refusals arose. One refusal opens every statement on the way to it, in every function."""

from __future__ import annotations

import ast
import collections
import dataclasses
import itertools
import traceback
import types
from collections.abc import Callable, Iterable, Sequence

from inscope._dispatch import compiler
from inscope._state.origins import KERAS_PACKAGES, Origin, module_origin
from inscope._tracing.core.sites import site_of
from inscope.errors import CompileError, Frame, Site

Place = Site
_OWN_CAUSE = ("unknown-call", "outside-iterator", "no-source")
"""The kinds of refusal that no earlier statement can have brought about."""


@dataclasses.dataclass(frozen=True)
class Obstacle:
    error: CompileError
    path: list[Place]
    """Where each function stood, from the traced one to the innermost of the user's."""
    beyond: Sequence[Place] = ()
    """The library's functions from there on. Keras may be the one to need the value of what the
    user's metric has returned, and its own statements must then be cut."""

    @property
    def may_have_earlier_cause(self) -> bool:
        """A value that an earlier statement took from a tensor is a plain one after a cut."""
        return self.error.kind not in _OWN_CAUSE

    @staticmethod
    def of_refusal(error: CompileError) -> Obstacle:
        starts = [i for i, frame in enumerate(error.frames) if frame.module == compiler.__name__]
        frames = error.frames[starts[-1] :] if starts else ()
        users = _up_to(_is_users, frames)
        path = _ending_at(_places(users), error.site) if error.site else _places(users)
        beyond = _up_to(_is_keras, frames[len(users) :]) if error.kind == "host-read" else ()
        return Obstacle(error, path, _places(beyond))

    @staticmethod
    def of_exception(error: BaseException, name: str) -> Obstacle:
        """Python is left to raise it, from the user's own frames, if it does so eagerly too."""
        path = _places(_up_to(_is_users, Frame.of_traceback(error.__traceback__)))
        reason = f"Tracing it raised {traceback.format_exception_only(error)[0].splitlines()[0]}"
        return Obstacle(CompileError("eager-only", name, reason, path[-1] if path else None), path)


def _is_users(frame: Frame) -> bool:
    return module_origin(frame.module) is Origin.USER


def _is_keras(frame: Frame) -> bool:
    return str(frame.module).partition(".")[0] in KERAS_PACKAGES


def _up_to(is_last: Callable[[Frame], bool], frames: Sequence[Frame]) -> Sequence[Frame]:
    return frames[: max((i + 1 for i, frame in enumerate(frames) if is_last(frame)), default=0)]


def _places(frames: Iterable[Frame]) -> list[Place]:
    theirs = [frame for frame in frames if module_origin(frame.module) is not Origin.OURS]
    # A rewritten function runs each of its blocks in a frame of its own.
    calls = itertools.groupby(theirs, lambda frame: (frame.code.co_filename, frame.code.co_name))
    innermost = ([*frames][-1] for _, frames in calls)
    return [site_of(frame.code, frame.line, frame.instruction) for frame in innermost]


def _ending_at(path: list[Place], site: Place) -> list[Place]:
    """A refusal may be made after the frames that it is about have ended."""
    is_same = path and (path[-1].filename, path[-1].function) == (site.filename, site.function)
    return [*(path[:-1] if is_same else path), site]


def holds(code: types.CodeType, node: ast.stmt | ast.expr, place: Place) -> bool:
    """Whether `place` is within `node`, which is part of `code`'s source."""
    if place.filename != code.co_filename:
        return False
    if place.columns is None:
        return node.lineno <= place.line <= (node.end_lineno or 0)
    start, end = place.columns
    starts_before = (node.lineno, node.col_offset) <= (place.line, start)
    return starts_before and (place.line, end or start) <= (node.end_lineno, node.end_col_offset)


class Obstacles:
    def __init__(self) -> None:
        self._places: dict[str, dict[Place, CompileError]] = collections.defaultdict(dict)
        self.errors: list[CompileError] = []
        self._functions: set[tuple[str, str]] = set()

    def add(self, obstacle: Obstacle, is_certain: bool) -> None:
        """Unless `is_certain`, the innermost statement may yet compile as the start of a piece."""
        is_certain |= not obstacle.may_have_earlier_cause
        self.errors.append(obstacle.error)
        for place in obstacle.path if is_certain else obstacle.path[:-1]:
            self._places[place.filename].setdefault(place, obstacle.error)
        on_the_way = (*obstacle.path, *obstacle.beyond)
        self._functions.update((place.filename, place.function) for place in on_the_way)

    def add_function(self, code: types.CodeType) -> None:
        self._functions.add((code.co_filename, code.co_name))

    def lead_through(self, code: types.CodeType) -> bool:
        return (code.co_filename, code.co_name) in self._functions

    def within(self, code: types.CodeType, node: ast.stmt | ast.expr) -> CompileError | None:
        for place, error in list(self._places.get(code.co_filename, {}).items()):
            # Python 3.10 knows no columns, and one line may hold an obstacle and a piece.
            is_exact = place.columns is not None or isinstance(node, ast.stmt)
            if is_exact and holds(code, node, place):
                return error
        return None
