"""Waiting for another thread's trace, unless that trace may itself be waiting for this thread.

with tf.init_scope():
    first = next(iter(dataset))  # whose `py_function` calls a compiled function
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Hashable, Iterator

from inscope._tracing.core import sites, veil

PATIENCE = 1.0
"""The seconds for which a trace may stand still before other threads stop waiting for it."""

_stalls: set[Hashable] = set()
"""Where the running trace has been seen to stand still."""


@contextlib.contextmanager
def taking(lock: threading.RLock) -> Iterator[bool]:
    """Holds the lock and gives True; or gives False, and the caller must do without a trace."""
    has_turn = lock.acquire(blocking=False)
    while not has_turn and (place := _place_of_trace()) not in _stalls:
        has_turn = lock.acquire(timeout=PATIENCE)
        if not has_turn and place == _place_of_trace():
            _stalls.add(place)
    try:
        yield has_turn
    finally:
        if has_turn:
            _stalls.clear()
            lock.release()


def _place_of_trace() -> Hashable:
    """The stack of the thread that runs a traced program, or else something unlike any other."""
    for top in veil.other_threads():
        stack, frame = [], top
        while frame.f_back is not None and frame.f_code is not sites.run_as_program.__code__:
            stack.append((id(frame), frame.f_lasti))
            frame = frame.f_back
        if frame.f_back is not None:
            return tuple(stack)
    return object()
