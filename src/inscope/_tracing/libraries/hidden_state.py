"""State that a library can reach past the graph: NumPy's generator, and the values of variables.

A trace that sets something up is used once, and may touch both. Any other would repeat what it saw
on every call, and is refused.
"""

from __future__ import annotations

import dataclasses
import itertools
import pickle
import types
from typing import Any

import numpy as np

from inscope._context import TraceLocal, current, refuse
from inscope._tracing.core import sites, switch
from inscope._tracing.libraries import crossing
from inscope.errors import Site


def _numpy_state() -> Any:
    return np.random.get_state(legacy=False)


@dataclasses.dataclass
class _Watch:
    at_start: Any = dataclasses.field(default_factory=_numpy_state)
    accepted: Any = dataclasses.field(default_factory=_numpy_state)
    draws: list[Site | None] = dataclasses.field(default_factory=list)
    """Where the program called library code that mentions NumPy's generator."""
    accesses: list[Site | None] = dataclasses.field(default_factory=list)


_watch: TraceLocal[_Watch] = TraceLocal(_Watch)


def start() -> None:
    _watch.get()


def accept_draws() -> None:
    """The draws so far were made by code that may run at trace time only."""
    _watch.get().accepted = _numpy_state()


def note_possible_draw() -> None:
    if _has_not_drawn():
        _watch.get().draws[:] = [current().site_to_blame()]


def _has_not_drawn() -> bool:
    return pickle.dumps(_numpy_state()) == pickle.dumps(_watch.get().accepted)


def note_variable_access(frame: types.FrameType) -> None:
    """A variable is read or set eagerly. Under the program's own `tf.init_scope`, it meant that."""
    inner = itertools.takewhile(lambda f: not switch.is_rewritten(f.f_code), sites.program_frames())
    is_old = not current().journal.birth(frame.f_locals["self"])
    if is_old and any(each.f_code is crossing.run.__code__ for each in inner):
        _watch.get().accesses.append(current().site_to_blame())


def check() -> None:
    watch = _watch.get()
    if not current().is_cacheable:
        return
    if not _has_not_drawn():
        np.random.set_state(watch.at_start)
        reason = "A library draws from NumPy's random generator, anew on each call."
        refuse("eager-only", reason, next(iter(watch.draws), None))
    if watch.accesses:
        reason = "A library reads or sets a variable at once, and not when the graph runs."
        refuse("eager-only", reason, watch.accesses[0])
