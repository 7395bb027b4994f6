"""Generators whose loops or branches a tensor steers.

A generator first runs as Python runs it. If that meets a tensor, the trace starts again, and the
generator is then *driven*: it runs to its end in one go, and calls the consumer at each `yield`.
"""

from __future__ import annotations

import contextlib
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from inscope._context import current, refuse
from inscope._tracing.core.trace import Register, Restart, program_frames
from inscope._tracing.iteration import comprehensions, iterators, statements
from inscope._tracing.objects import expressions


def drive_or_refuse(kind: str, reason: str) -> NoReturn:
    trace = current()
    codes = (frame.f_code for frame in program_frames())
    learnt = {c for c in codes if c.co_flags & inspect.CO_GENERATOR and "is_driven" in c.co_names}
    if learnt <= trace.memory.driven:
        refuse(kind, reason)
    trace.memory.driven |= learnt
    trace.must_restart = True
    raise Restart


def is_fresh(value: Any) -> bool:
    is_generator = type(value) is types.GeneratorType
    return is_generator and inspect.getgeneratorstate(value) == inspect.GEN_CREATED


def must_drive(value: Any) -> bool:
    if not is_fresh(value):
        return False
    return value.gi_code in current().memory.driven or comprehensions.runs_over_tensor(value)


def drive(generator: Any, trip: Callable[[Any], Any], scope: Any) -> Any:
    """Runs a `for` loop over `generator`, and returns its outcome."""
    trace, outcome = current(), Register(None)
    enclosing = trace.consumer_scopes

    def sink(item: Any) -> Any:
        with _consumers(enclosing):
            outcome.put(trip(item))
        return expressions.negate(statements.is_none(outcome.get()))

    iterators.check_advance(generator)
    iterators.spoil(generator)
    trace.sink = sink
    # The generator's regions hold whole trips of the consumer, and so bind its locals too.
    with _consumers((*enclosing, scope) if scope else enclosing):
        next(generator, None)
    return outcome.get()


@contextlib.contextmanager
def _consumers(scopes: tuple[Any, ...]) -> Iterator[None]:
    trace = current()
    previous, trace.consumer_scopes = trace.consumer_scopes, scopes
    try:
        yield
    finally:
        trace.consumer_scopes = previous
