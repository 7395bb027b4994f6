"""The one way to iterate: by a Python iterator where that is sound, and else by a `LoopSource`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tensors
from inscope._context import current, refuse
from inscope._state import origins
from inscope._tracing.containers import sequences, views
from inscope._tracing.core import ops
from inscope._tracing.iteration import comprehensions, generators, iterators, sources
from inscope._tracing.regions import branches
from inscope._values import parts
from inscope._values.runs import ItemRun, has_markers
from inscope._values.standins import Choice

DATASETS = (tf.data.Dataset, *tensors.DISTRIBUTED_DATASETS)
STREAMS = (tf.data.Iterator, tensors.DISTRIBUTED_ITERATOR)


def is_one_of(classes: Sequence[type], value: Any) -> bool:
    """`isinstance` by inheritance alone, since a dataset's class would ask all its subclasses."""
    return any(map(tensors.inherits, classes, itertools.repeat(type(value))))


def is_listed(value: Any) -> bool:
    """Whether `value` is a list, tuple, deque or set that iterates as the built-in one does."""
    if type(value) is list or type(value) is tuple:
        return True
    is_builtin = sequences.is_sequence(value) or issubclass(type(value), set)
    return is_builtin and ops.special(value, "__iter__") is None


def source_of(value: Any) -> sources.LoopSource | None:
    """The source for an iterable whose items or length only the graph knows; else None."""
    cls = type(value)
    if issubclass(cls, sources.LoopSource):
        return value  # type: ignore[no-any-return]
    if cls is sources.Cursor and value.items is None:
        iterators.check_advance(value)
        return value.take()  # type: ignore[no-any-return]
    if is_one_of((*DATASETS, *STREAMS), value):
        return sources.Stream(iter(value))
    if parts.is_tensor_like(value):
        is_rows = issubclass(cls, tf.RaggedTensor) or not tensors.is_composite(value)
        return sources.Rows(value) if is_rows else None
    if is_listed(value) and has_markers(listed := sequences.opened(value)):
        return sources.Listed(listed, sequences.watch(value))
    if generators.must_drive(value):
        return sources.Listed(sequences.opened(comprehensions.as_list_without_effects(value)))
    return None


@contextlib.contextmanager
def pieces(iterable: Any) -> Iterator[Sequence[Any]]:
    """What a `for` runs over in turn: ranges, iterators and sources."""
    if type(iterable) in (list, tuple) and not has_markers(sequences.opened(iterable)):
        yield [current().made(sequences.over_sequence(iterable))]
        return
    if (uncertain := views.uncertain_view(iterable)) is not None:
        yield [sources.MaybePresent(uncertain, views.order_of(iterable))]
        return
    if not (is_listed(iterable) and has_markers(listed := sequences.opened(iterable))):
        yield [iterable if type(iterable) is range else source_of(iterable) or iterate(iterable)]
        return
    check = sequences.watch(iterable)
    groups = itertools.groupby(listed, lambda entry: id(entry) if type(entry) is ItemRun else None)
    yield [sources.Listed(list(group)) if key else iter(list(group)) for key, group in groups]
    check()


def iterate(value: Any) -> Iterator[Any]:
    """A Python iterator. It refuses, when it is advanced, items that only the graph can count."""
    value = branches.resolve(value)
    return ops.kind_of(value).iterate(value)


def by_source_or_methods(value: Any) -> Iterator[Any]:
    """An iterator for a tensor or a dataset, or by the special methods that `value` has."""
    trace = current()
    if source := source_of(value):
        return trace.made(sources.Cursor(source))
    if method := ops.special(value, "__iter__"):
        iterator = ops.call(method)
        advance = None if type(iterator) is sources.Cursor else ops.special(iterator, "__next__")
        if advance is None:
            return iterate(iterator)
        return trace.made(iterators.until(StopIteration, lambda _: ops.call(advance)))
    if method := ops.special(value, "__getitem__"):
        return trace.made(iterators.until(IndexError, lambda index: ops.call(method, index)))
    if origins.lookup(type(value), "__iter__") is None:
        raise TypeError(f"{type(value).__name__!r} object is not iterable")
    refuse("outside-iterator", f"A {type(value).__name__} is iterated.")


def is_dynamic(value: Any) -> bool:
    if is_listed(value):
        return has_markers(sequences.opened(value))
    if views.uncertain_view(value) is not None:
        return True
    if is_one_of((sources.LoopSource, sources.Cursor, *DATASETS, Choice), value):
        return True
    return parts.is_tensor_like(value) or generators.must_drive(value)
