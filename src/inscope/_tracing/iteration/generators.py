"""Generators whose loops or branches a tensor steers.

A generator first runs as Python runs it. If that meets a tensor, the trace starts again, and the
generator is then *driven*: it runs to its end in one go, and calls the consumer at each `yield`.
"""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable
from typing import Any

from inscope._context import TraceLocal, current
from inscope._tracing.core import ops
from inscope._tracing.core.registers import Register
from inscope._tracing.iteration import comprehensions, iterators, statements
from inscope._tracing.regions import carrying

next_sink: TraceLocal[Callable[[Any], Any] | None] = TraceLocal(lambda: None)
"""What the generator that is about to be driven calls at each `yield`."""


def is_fresh(value: Any) -> bool:
    is_generator = type(value) is types.GeneratorType
    return is_generator and inspect.getgeneratorstate(value) == inspect.GEN_CREATED


def must_drive(value: Any) -> bool:
    if not is_fresh(value):
        return False
    return value.gi_code in current().memory.driven or comprehensions.runs_over_tensor(value)


def drive(generator: Any, trip: Callable[[Any], Any], scope: Any) -> Any:
    """Runs a `for` loop over `generator`, and returns its outcome."""
    outcome = Register(None)
    enclosing = carrying.consumer_scopes.get()

    def sink(item: Any) -> Any:
        with carrying.consumer_scopes.holding(enclosing):
            outcome.put(trip(item))
        return ops.negate(statements.is_none(outcome.get()))

    iterators.check_advance(generator)
    iterators.spoil(generator)
    next_sink.set(sink)
    # The generator's regions hold whole trips of the consumer, and so bind its locals too.
    with carrying.consumer_scopes.holding((*enclosing, scope) if scope else enclosing):
        next(generator, None)
    return outcome.get()
