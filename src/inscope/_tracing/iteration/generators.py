"""Generators whose loops or branches a tensor steers.

A generator first runs as Python runs it. If that meets a tensor, the trace starts again, and the
generator is then *driven*: it runs to its end in one go, and calls the consumer at each `yield`.
"""

from __future__ import annotations

import contextlib
import inspect
import types
from collections.abc import Callable
from typing import Any

from inscope._compat import graphs
from inscope._context import Abort, TraceLocal, current, refuse
from inscope._rewrite.operators import Scope
from inscope._tracing.core import ops, retries, sites, switch
from inscope._tracing.core.registers import Register
from inscope._tracing.iteration import comprehensions, iterators, statements
from inscope._tracing.reads import access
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


def drive(generator: Any, trip: Callable[[Any], Any], scope: Scope | None) -> Any:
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


def closing_all(program: Callable[[], Any]) -> Any:
    """Runs `program`. A generator that it leaves must not run its `finally` after the trace."""
    try:
        result = program()
    except BaseException:
        for generator in _left_open():
            with contextlib.suppress(Exception, Abort, retries.Restart):
                generator.close()
        raise
    for generator in _left_open():
        before = _progress()
        generator.close()
        if _progress() != before:
            site = sites.site_of(generator.gi_code, generator.gi_code.co_firstlineno)
            refuse("outside-iterator", "This generator is left before its `finally` has run.", site)
    return result


def _left_open() -> list[Any]:
    made = [value for value, *_ in current().journal.births.values()]
    found = [value for value in made if type(value) is types.GeneratorType]
    suspended = (
        g for g in reversed(found) if inspect.getgeneratorstate(g) == inspect.GEN_SUSPENDED
    )
    return [generator for generator in suspended if switch.is_rewritten(generator.gi_code)]


def _progress() -> tuple[int, int]:
    return access.write_counts.get().total(), graphs.op_count(current().graph)
