"""What takes the items of an iterable other than a `for`: a new list, unpacking, `zip`."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._context import current, refuse, speaks_for_program
from inscope._tracing.containers import indexing, sequences, views
from inscope._tracing.core import ops, prelude
from inscope._tracing.iteration import comprehensions, iterables, iterators, sources
from inscope._tracing.regions import branches
from inscope._values import checks, choices
from inscope._values.runs import has_markers
from inscope._values.standins import Choice

MOST_LISTED = 1_000_000


def as_one(value: Any) -> Any:
    """One list for a choice of iterables, since an iterator cannot leave a branch."""
    if type(value := branches.resolve(value)) is not Choice:
        return value
    return branches.split(
        value, lambda option: current().made(sequences.open_entries(entries_of(option)))
    )


def entries_of(iterable: Any) -> Sequence[Any]:
    """All the items of an iterable, as entries of a list."""
    value = choices.narrow(iterable)
    if iterables.is_listed(value):
        is_bounded = isinstance(value, collections.deque) and value.maxlen is not None
        return sequences.opened(value) if is_bounded else sequences.entries(value)
    if comprehensions.is_expression(value):
        return sequences.entries(comprehensions.as_list(value))
    if iterables.is_dynamic(value) or iterables.is_one_of(iterables.STREAMS, value):
        return _entries_by_loop(value)
    return _at_most(MOST_LISTED, iterables.iterate(value))


@speaks_for_program
def _at_most(most: int, items: Iterator[Any]) -> list[Any]:
    listed = list(itertools.islice(items, most + 1))
    if len(listed) > most:
        refuse("unrolling", f"More than {most:,} items are taken from an iterable.")
    return listed


def _entries_by_loop(value: Any) -> Sequence[Any]:
    source = None if type(value) is Choice or _is_started(value) else iterables.source_of(value)
    if source is None:
        return sequences.entries(ops.call(prelude.listed, value))
    if type(source.count) is int and source.count <= 16 and not source.may_end_early:
        return list(source.one_by_one())
    return sequences.entries(ops.call(prelude.listed, source))


def _is_started(value: Any) -> bool:
    return type(value) is sources.Cursor and value.items is not None


def items_of(value: Any) -> list[Any]:
    """All the items of an iterable, whose number must be known now."""
    if comprehensions.is_expression(value) or iterables.is_listed(value):
        return sequences.items(current().made(list(entries_of(value))))
    return _at_most(MOST_LISTED, iterables.iterate(value))


def unpack(value: Any, count: int, star: int | None) -> Any:
    """The items for an assignment with several targets."""
    value = branches.resolve(value)
    if type(value) is tuple and star is None and not has_markers(value):
        return value
    if type(value) is Choice:
        return branches.split(value, lambda option: tuple(unpack(option, count, star)))
    if star is not None and iterables.is_listed(value) and has_markers(sequences.opened(value)):
        middle = indexing.get(value, slice(star, star + 1 - count or None))
        before = [indexing.get(value, index) for index in range(star)]
        return [*before, *middle, *(indexing.get(value, i) for i in range(star + 1 - count, 0))]
    source = None if comprehensions.is_expression(value) else iterables.source_of(value)
    if source is None:
        return items_of(value) if comprehensions.is_expression(value) else iterables.iterate(value)
    if star is None and type(source.count) is not int and not source.may_end_early:
        holds = tf.equal(source.count.tensor, count)
        checks.require(holds, f"There are not {count} values to unpack.", ValueError)
        return [source.item(index) for index in range(count)]
    return source.one_by_one()


def zipped(inputs: Sequence[Any], combine: Callable[..., Any], native: Any) -> Any:
    """`zip`, `enumerate` and `map`: a cursor if any of `inputs` needs a tensor loop."""
    inputs = list(map(as_one, inputs))
    if not any(is_tensor_loop(value) for value in inputs):
        return current().made(native(*map(iterables.iterate, inputs)))
    known = [iterables.source_of(value) for value in inputs]
    limits = [limit for s in known if s and (limit := s.static_limit()) is not None]
    most = min(limits, default=None)
    found = [s or _static_source(value, most) for s, value in zip(known, inputs, strict=True)]
    return current().made(sources.Cursor(sources.Zip(found, combine)))


def is_tensor_loop(value: Any) -> bool:
    if type(value) is sources.Cursor:
        return type(value.source) not in (sources.Counter, type(None))
    return iterables.is_one_of(iterables.STREAMS, value) or (
        iterables.is_dynamic(value) and type(value) not in (Choice, *views.VIEWS, dict)
    )


def _static_source(value: Any, most: int | None) -> sources.LoopSource:
    """`most` is the limit that the other iterables set. An iterator may have no end of its own."""
    if type(value) is range:
        return sources.Range(value.start, value.stop, value.step)
    if type(value) not in views.VIEWS and iterators.is_native(value):
        # One more than is needed shows a strict `zip` that there are more.
        needed = itertools.islice(iterables.iterate(value), None if most is None else most + 1)
        listed = _at_most(sources.MOST_UNROLLED, needed)
        iterators.spoil(value)
        return sources.Listed(listed)
    return sources.Listed(items_of(value), sequences.watch(value))
