"""The program's locks. Tracing takes none; a call holds each one under which state changes.

    with self.lock:
        self.count += 1

The entry reads `count` before the graph runs and writes it afterwards, so it holds the lock for
the whole call. A lock under which nothing changes is left alone, and calls still run side by side.
"""

from __future__ import annotations

import dataclasses
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

from inscope._compat import graphs
from inscope._context import TraceLocal, current, refuse
from inscope._tracing.core import refusals
from inscope._tracing.reads import access

CLASSES = (type(threading.Lock()), type(threading.RLock()))


@dataclasses.dataclass
class _Section:
    lock: Any
    graph: Any
    op_count: int
    writes: int


_open: TraceLocal[list[_Section]] = TraceLocal(list)
needed: TraceLocal[dict[int, Any]] = TraceLocal(dict)
"""The locks that the entry holds, by their ids."""


def method(descriptor: Any) -> Callable[..., Any]:
    handlers: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(("__enter__", "acquire"), _acquire),
        **dict.fromkeys(("__exit__", "release"), _release),
    }
    return handlers.get(descriptor.__name__) or functools.partial(refusals.refuse_call, descriptor)


def _acquire(lock: Any, blocking: Any = True, timeout: Any = -1) -> bool:
    if blocking is not True or timeout != -1:
        refuse("unknown-call", "Whether a lock is free may differ on each call.")
    graph = graphs.default_graph()
    _open.get().append(_Section(lock, graph, graphs.op_count(graph), _old_writes()))
    return True


def _release(lock: Any, *_: Any) -> None:
    section = next((each for each in reversed(_open.get()) if each.lock is lock), None)
    if section is None or section.graph is not graphs.default_graph():
        refuse("unknown-call", "A lock is released in another call or branch than took it.")
    _open.get().remove(section)
    has_changed = section.writes != _old_writes() or _has_stateful_op(section)
    if has_changed and not current().journal.birth(lock):
        needed.get()[id(lock)] = lock


def _old_writes() -> int:
    birth = current().journal.births
    return sum(count for owner, count in access.write_counts.get().items() if owner not in birth)


def _has_stateful_op(section: _Section) -> bool:
    added = graphs.op_count(section.graph) - section.op_count
    return added > 0 and any(map(graphs.is_stateful, section.graph.get_operations()[-added:]))


def check_released(calls_python: bool) -> None:
    """Ends a trace. `calls_python` tells whether the graph does, perhaps on another thread."""
    if _open.get():
        refuse("unknown-call", "The function takes a lock, and returns while it holds it.")
    if calls_python and needed.get():
        refuse("callback-state", "State changes under a lock, which a callback may wait for.")


def holding(locks: Sequence[Any], call: Callable[..., Any]) -> Callable[..., Any]:
    def locked(*args: Any) -> Any:
        _acquire_all(locks)
        try:
            return call(*args)
        finally:
            for lock in locks:
                lock.release()

    return locked if locks else call


def _acquire_all(locks: Sequence[Any]) -> None:
    """Never waits for one lock while it holds another, since the program may not have."""
    awaited = locks[0]
    while True:
        awaited.acquire()
        held = [awaited]
        for lock in locks:
            if lock is held[0]:
                continue
            if not lock.acquire(blocking=False):
                awaited = lock
                break
            held.append(lock)
        else:
            return
        for lock in held:
            lock.release()
