"""The one way to iterate: by a Python iterator where that is sound, and else by a `Source`."""

from __future__ import annotations

import collections
import contextlib
import itertools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tensors
from inscope._context import PLAIN, current, refuse, thread
from inscope._state import containers, origins
from inscope._tracing.calls import callees
from inscope._tracing.containers import mappings, sequences, views
from inscope._tracing.host import pure
from inscope._tracing.iteration import comprehensions, consumers, generators, iterators, sources
from inscope._tracing.objects import attributes, value_attributes
from inscope._tracing.regions import branches
from inscope._values import parts
from inscope._values.runs import Marker, Run, has_markers
from inscope._values.standins import Choice, Deferred, Host, is_stand_in

DATASETS = (tf.data.Dataset, *tensors.DISTRIBUTED_DATASETS)
STREAMS = (tf.data.Iterator, tensors.DISTRIBUTED_ITERATOR)
_MOST_CHANGES = 500
_CONSTANT: tuple[type, ...] = (*PLAIN, frozenset, np.ndarray, tf.TensorShape)


def is_listed(value: Any) -> bool:
    """Whether `value` is a list, tuple, deque or set that iterates as the built-in one does."""
    is_builtin = sequences.is_sequence(value) or issubclass(type(value), set)
    return is_builtin and attributes.special(value, "__iter__") is None


def source_of(value: Any) -> sources.Source | None:
    """The source for an iterable whose items or length only the graph knows; else None."""
    cls = type(value)
    if issubclass(cls, sources.Source):
        return value  # type: ignore[no-any-return]
    if cls is sources.Cursor and value.items is None:
        iterators.check_advance(value)
        return value.take()  # type: ignore[no-any-return]
    if issubclass(cls, (*DATASETS, *STREAMS)):
        return sources.Stream(iter(value))
    if parts.is_tensor_like(value):
        is_rows = issubclass(cls, tf.RaggedTensor) or not tensors.is_composite(value)
        return sources.Rows(value) if is_rows else None
    if is_listed(value) and has_markers(listed := sequences.opened(value)):
        return sources.Listed(listed, watch(value))
    if generators.must_drive(value):
        return sources.Listed(sequences.opened(comprehensions.as_list_without_effects(value)))
    return None


@contextlib.contextmanager
def pieces(iterable: Any) -> Iterator[Sequence[Any]]:
    """What a `for` runs over in turn: ranges, iterators and sources."""
    if (uncertain := views.uncertain_view(iterable)) is not None:
        yield [sources.MaybePresent(uncertain)]
        return
    if not (is_listed(iterable) and has_markers(listed := sequences.opened(iterable))):
        yield [iterable if type(iterable) is range else source_of(iterable) or iterate(iterable)]
        return
    check = watch(iterable)
    groups = itertools.groupby(listed, lambda entry: id(entry) if type(entry) is Run else None)
    yield [sources.Listed(list(group)) if key else iter(list(group)) for key, group in groups]
    check()


def watch(container: Any) -> Callable[[], None]:
    stamp = _stamp(container)

    def check() -> None:
        if _stamp(container) != stamp:
            refuse("run-time-list", "The list is changed while a loop runs over it.")

    return check


def _stamp(container: Any) -> int:
    return int(current().write_counts[id(containers.storage_of(container))])


def iterate(value: Any) -> Iterator[Any]:
    """A Python iterator. It refuses, when it is advanced, items that only the graph can count."""
    trace, value = current(), branches.resolve(value)
    cls = type(value)
    if issubclass(cls, _CONSTANT):
        return trace.made(iter(value))  # type: ignore[no-any-return]
    if issubclass(cls, Marker):
        value.refuse_use()
    if cls is Choice:
        return iterate(consumers.as_one(value))
    if cls is Deferred and value.function is value_attributes.eager_numpy:
        return trace.made(map(value_attributes.numpy_of, iterate(value.args[0])))
    if is_stand_in(value):
        return iterate(pure.call(list, value) if cls is Host else value.concrete())
    if is_listed(value) and not has_markers(sequences.opened(value)):
        return trace.made(over_sequence(value))
    if cls in views.VIEWS:
        return trace.made(views.over_view(value))
    if (
        cls is not sources.Cursor
        and not iterators.is_native(value)
        and (source := source_of(value))
    ):
        return trace.made(sources.Cursor(source))
    return _by_protocol(value)


def _by_protocol(value: Any) -> Iterator[Any]:
    trace = current()
    if iterators.is_native(value) or type(value) is sources.Cursor:
        iterators.check_advance(value)
        return value  # type: ignore[no-any-return]
    if method := attributes.special(value, "__iter__"):
        iterator = callees.call(method)
        advance = (
            None if type(iterator) is sources.Cursor else attributes.special(iterator, "__next__")
        )
        if advance is None:
            return iterate(iterator)
        return trace.made(iterators.until(StopIteration, lambda _: callees.call(advance)))
    if mappings.is_mapping(value):
        return iterate(mappings.METHODS["keys"](value))
    if method := attributes.special(value, "__getitem__"):
        return trace.made(iterators.until(IndexError, lambda index: callees.call(method, index)))
    if origins.lookup(type(value), "__iter__") is None:
        raise TypeError(f"{type(value).__name__!r} object is not iterable")
    if type(value) is not types.MappingProxyType:
        refuse("outside-iterator", f"A {type(value).__name__} is iterated.")
    return trace.made(iter(value))


def over_sequence(container: Any) -> Iterator[Any]:
    """Follows changes to the container as it goes, as Python's own iterator does."""
    stamp, listed, index, changes = None, [], 0, 0
    while True:
        if thread.trace is None:
            listed = list(container)
        elif stamp != _stamp(container):
            if stamp is not None and isinstance(container, (set, collections.deque)):
                raise RuntimeError(f"{type(container).__name__} changed during iteration")
            if (changes := changes + 1) > _MOST_CHANGES:
                refuse(
                    "unrolling", f"The list changes on more than {_MOST_CHANGES} trips of its loop."
                )
            stamp, listed = _stamp(container), sequences.items(container)
        if index >= len(listed):
            return
        yield listed[index]
        index += 1


def is_dynamic(value: Any) -> bool:
    if views.uncertain_view(value) is not None:
        return True
    if is_listed(value):
        return has_markers(sequences.opened(value))
    if issubclass(type(value), (sources.Source, sources.Cursor, *DATASETS, Choice)):
        return True
    return parts.is_tensor_like(value) or generators.must_drive(value)
