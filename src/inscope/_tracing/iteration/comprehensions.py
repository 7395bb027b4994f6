"""Generator expressions, which run as a loop that builds a list where a tensor is iterated."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any

from inscope._context import TraceLocal, current, refuse
from inscope._tracing.core import ops, prelude
from inscope._tracing.iteration import generators, iterables, iterators
from inscope._tracing.reads import access
from inscope._tracing.regions import branches

_listed_forms: TraceLocal[dict[int, tuple[Callable[[Any], Any], Any]]] = TraceLocal(dict)
"""For each generator expression, the same as a list comprehension, and what it runs over."""


def is_expression(value: Any) -> bool:
    """Whether `value` is a fresh generator that can be run as a loop that builds a list."""
    return _listed_form(value) is not None or generators.must_drive(value)


def generator(lazy: Callable[[Any], Any], listed: Callable[[Any], Any], over: Any) -> Any:
    """A generator expression. A consumer that takes all of it uses its list form instead."""
    trace = current()
    over = branches.resolve(over)
    made = trace.made(lazy(over))
    _listed_forms.get()[id(made)] = (listed, over)
    return made


def _listed_form(value: Any) -> Any:
    form = _listed_forms.get().get(id(value))
    return form if form and inspect.getgeneratorstate(value) == inspect.GEN_CREATED else None


def runs_over_tensor(value: Any) -> bool:
    """Whether `value` is a generator expression that would have to run in a tensor loop."""
    form = _listed_form(value)
    return bool(form) and iterables.is_dynamic(form[1])


def as_list(value: Any) -> Any:
    if not _listed_form(value):
        return ops.call(prelude.listed, value)
    listed, over = _listed_form(value)
    iterators.check_advance(value)
    value.close()
    return listed(over)


def as_list_without_effects(value: Any) -> Any:
    """Runs a generator expression to its end early, which only code without effects allows."""
    trace = current()
    old = dict(access.write_counts.get())
    known = len(trace.journal.births)
    listed = as_list(value)
    fresh = set(itertools.islice(trace.journal.births, known, None))
    if any(
        count != old.get(key, 0) and key not in fresh
        for key, count in access.write_counts.get().items()
    ):
        refuse("run-time-list", "A generator with side effects runs over a tensor.")
    return listed
