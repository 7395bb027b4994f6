"""State that a library can reach past the graph: NumPy's generator, and the values of variables.

A trace that sets something up is used once, and may touch both. Any other would repeat what it saw
on every call, and is refused.
"""

from __future__ import annotations

import itertools
import pickle
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from inscope._context import TraceLocal, current, refuse
from inscope._tracing.core import sites, switch
from inscope._tracing.libraries import crossing
from inscope.errors import Site

_draws: TraceLocal[list[tuple[Site | None, Any]]] = TraceLocal(list)
"""Where a library drew from NumPy's generator, and the generator's state before."""
_accesses: TraceLocal[list[Site | None]] = TraceLocal(list)


def watching_numpy() -> Callable[[], None]:
    """Starts a function that names `np.random`, and gives what to call when it returns.

    A whole trace cannot be watched so, since a pipeline's threads may draw all the while.
    """
    before = np.random.get_state(legacy=False)

    def finish() -> None:
        if pickle.dumps(np.random.get_state(legacy=False)) != pickle.dumps(before):
            _draws.get().append((current().site_to_blame(), before))

    return finish


def note_variable_access(frame: types.FrameType) -> None:
    """A variable is read or set eagerly. Under the program's own `tf.init_scope`, it meant that."""
    inner = itertools.takewhile(lambda f: not switch.is_rewritten(f.f_code), sites.program_frames())
    is_old = not current().journal.birth(frame.f_locals["self"])
    if is_old and any(each.f_code is crossing.run.__code__ for each in inner):
        _accesses.get().append(current().site_to_blame())


def check() -> None:
    if not (_draws.get() or _accesses.get()) or current().settles_for_one_call():
        return
    if _draws.get():
        site, state = _draws.get()[0]
        np.random.set_state(state)
        refuse("eager-only", "A library draws from NumPy's generator, anew on each call.", site)
    reason = "A library reads or sets a variable at once, and not when the graph runs."
    refuse("eager-only", reason, _accesses.get()[0])
