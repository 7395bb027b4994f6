"""Ways of tracing something again. Each learns first, so each comes to an end.

What is traced   Trigger                                Bound
the call         `restart`: it needed a fact from its   the facts: callbacks, driven generators,
                 start, which `Memory` now holds        and merged inputs
the call         `with_less_standing_in`: it failed,    three more traces
                 perhaps on a stand-in
a loop's body    `BodyChanged`: it carries more than    `MOST_BODY_ATTEMPTS`, then a refusal
                 was assumed
a loop           `or_else`: it cannot be one op, and    once for each loop
                 is short enough to unroll
one op           `first_that_works`: it takes no        the forms that are offered
                 stand-in for a number
"""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn, Protocol, TypeVar

from inscope._context import Abort, TraceLocal, current, refuse
from inscope._tracing.core import sites
from inscope._tracing.core.trace import Memory, Trace
from inscope.errors import CompileError

MOST_BODY_ATTEMPTS = 24


class Restart(BaseException):
    """The trace has learnt something that it needed from the start."""


class BodyChanged(BaseException):
    """Throws out of TensorFlow's `while_loop`, which has then built nothing."""


class Attempt(Protocol):
    @property
    def trace(self) -> Trace: ...

    @property
    def is_in_doubt(self) -> bool:
        """Whether it failed in a way that the program would not, or may not, have failed."""

    @property
    def has_failed(self) -> bool: ...


_Attempt = TypeVar("_Attempt", bound=Attempt)
_Result = TypeVar("_Result")
may_feed_shapes: TraceLocal[bool] = TraceLocal(bool)
"""Whether an input is a small integer tensor, of which the program may have made a shape."""
loosens_arguments: TraceLocal[bool] = TraceLocal(bool)
"""Whether an argument has an open size that was not asked for, or stands for any variable."""


def restart() -> NoReturn:
    """Begins the trace again. That sticks to it, whatever catches the exception."""
    current().must_restart = True
    raise Restart


def drive_or_refuse(kind: str, reason: str) -> NoReturn:
    """Restarts with the running generators driven by their consumers; refuses if they are."""
    driven = current().memory.driven
    codes = (frame.f_code for frame in sites.program_frames())
    learnt = {c for c in codes if c.co_flags & inspect.CO_GENERATOR and "is_driven" in c.co_names}
    if learnt <= driven:
        refuse(kind, reason)
    driven.update(learnt)
    restart()


def with_less_standing_in(attempt: Callable[[], _Attempt], memory: Memory) -> _Attempt:
    """Traces with stand-ins for what varies, and if that fails, with this call's own values."""
    latest = attempt()
    if not latest.is_in_doubt:
        return latest
    before, first = (memory.fixes_arguments, memory.exact, memory.fixes_shapes), latest.trace
    if loosens_arguments.of(first):
        memory.fixes_arguments = True
        latest = attempt()
    if latest.is_in_doubt and latest.trace.is_approximate and not memory.exact:
        memory.exact = True
        latest = attempt()
    if latest.has_failed and may_feed_shapes.of(first):
        memory.fixes_shapes = True
        latest = attempt()
    if latest.has_failed:
        memory.fixes_arguments, memory.exact, memory.fixes_shapes = before
    return latest


@contextlib.contextmanager
def or_else() -> Iterator[list[CompileError]]:
    """Sets a refusal aside, in the list that it gives: the caller has another way to compile."""
    trace, watcher = current(), sys.gettrace()
    set_aside: list[CompileError] = []
    try:
        yield set_aside
    except Abort:
        set_aside += filter(None, [trace.refusal])
        trace.refusal = None
        if sys.gettrace() is None:
            sys.settrace(watcher)  # Python drops the frame watcher if that raised the refusal.


def refuse_after_all(refusal: CompileError) -> NoReturn:
    """The other way has failed too, and the first refusal says more."""
    current().refusal = refusal
    raise Abort


def first_that_works(attempts: Iterable[Callable[[], _Result]]) -> tuple[_Result] | None:
    """The first result. Errors are dropped, so the caller must have a last way that shows them."""
    for attempt in attempts:
        with contextlib.suppress(Exception):
            return (attempt(),)
    return None
