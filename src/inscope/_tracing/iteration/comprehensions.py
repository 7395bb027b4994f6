"""Generator expressions, which run as a loop that builds a list where a tensor is iterated."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any

from inscope._context import current, refuse
from inscope._tracing.calls import callees
from inscope._tracing.core import prelude
from inscope._tracing.iteration import generators, iterables, iterators
from inscope._tracing.regions import branches


def is_expression(value: Any) -> bool:
    """Whether `value` is a fresh generator that can be run as a loop that builds a list."""
    return _listed_form(value) is not None or generators.must_drive(value)


def generator(lazy: Callable[[Any], Any], listed: Callable[[Any], Any], over: Any) -> Any:
    """A generator expression. A consumer that takes all of it uses its list form instead."""
    trace = current()
    over = branches.resolve(over)
    made = trace.made(lazy(over))
    trace.listed_forms[id(made)] = (listed, over)
    return made


def _listed_form(value: Any) -> Any:
    form = current().listed_forms.get(id(value))
    return form if form and inspect.getgeneratorstate(value) == inspect.GEN_CREATED else None


def runs_over_tensor(value: Any) -> bool:
    """Whether `value` is a generator expression that would have to run in a tensor loop."""
    form = _listed_form(value)
    return bool(form) and iterables.is_dynamic(form[1])


def as_list(value: Any) -> Any:
    if not _listed_form(value):
        return callees.call(prelude.listed, value)
    listed, over = _listed_form(value)
    iterators.check_advance(value)
    value.close()
    return listed(over)


def as_list_without_effects(value: Any) -> Any:
    """Runs a generator expression to its end early, which only code without effects allows."""
    trace = current()
    old = dict(trace.write_counts)
    known = len(trace.journal.births)
    listed = as_list(value)
    fresh = set(itertools.islice(trace.journal.births, known, None))
    if any(
        count != old.get(key, 0) and key not in fresh for key, count in trace.write_counts.items()
    ):
        refuse("run-time-list", "A generator with side effects runs over a tensor.")
    return listed
