"""The one way to iterate: by a Python iterator where that is sound, and else by a `Source`."""

from __future__ import annotations

import collections
import contextlib
import inspect
import itertools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tensors
from inscope._context import MISSING, PLAIN, current, refuse
from inscope._state import containers, origins
from inscope._tracing import (
    attributes,
    branches,
    calls,
    foreign,
    generators,
    mappings,
    members,
    prelude,
    pure,
    sequences,
    sources,
)
from inscope._tracing.trace import Handler
from inscope._values import choices, parts
from inscope._values.runs import Marker, Run, has_markers
from inscope._values.standins import Choice, Deferred, Host, is_stand_in

DATASETS = (tf.data.Dataset, *tensors.DISTRIBUTED_DATASETS)
STREAMS = (tf.data.Iterator, tensors.DISTRIBUTED_ITERATOR)
_MOST_CHANGES = 500
_CONSTANT: tuple[type, ...] = (*PLAIN, frozenset, np.ndarray, tf.TensorShape, *mappings.VIEWS)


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
        check_advance(value)
        return value.take()  # type: ignore[no-any-return]
    if issubclass(cls, (*DATASETS, *STREAMS)):
        return sources.Stream(iter(value))
    if parts.is_tensor_like(value):
        is_rows = issubclass(cls, tf.RaggedTensor) or not tensors.is_composite(value)
        return sources.Rows(value) if is_rows else None
    if is_listed(value) and has_markers(listed := sequences.opened(value)):
        return sources.Listed(listed, _watch(value))
    if generators.must_drive(value):
        return sources.Listed(sequences.opened(_listed_without_effects(value)))
    return None


@contextlib.contextmanager
def pieces(iterable: Any) -> Iterator[Sequence[Any]]:
    """What a `for` runs over in turn: ranges, iterators and sources."""
    if (uncertain := mappings.uncertain_view(iterable)) is not None:
        yield [sources.MaybePresent(uncertain)]
        return
    if not (is_listed(iterable) and has_markers(listed := sequences.opened(iterable))):
        yield [iterable if type(iterable) is range else source_of(iterable) or iterate(iterable)]
        return
    check = _watch(iterable)
    groups = itertools.groupby(listed, lambda entry: id(entry) if type(entry) is Run else None)
    yield [sources.Listed(list(group)) if key else iter(list(group)) for key, group in groups]
    check()


def _watch(container: Any) -> Callable[[], None]:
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
    if issubclass(cls, _CONSTANT) and cls not in mappings.VIEWS:
        return trace.made(iter(value))  # type: ignore[no-any-return]
    if issubclass(cls, Marker):
        value.refuse_use()
    if cls is Choice:
        return iterate(as_one(value))
    if cls is Deferred and value.function is members.eager_numpy:
        return trace.made(map(members.numpy_of, iterate(value.args[0])))  # type: ignore[no-any-return]
    if is_stand_in(value):
        return iterate(pure.call(list, value) if cls is Host else value.concrete())
    if is_listed(value) and not has_markers(sequences.opened(value)):
        return trace.made(over_sequence(value))  # type: ignore[no-any-return]
    if cls in mappings.VIEWS:
        return trace.made(mappings.over_view(value))  # type: ignore[no-any-return]
    if (
        cls is not sources.Cursor
        and not _is_native_iterator(value)
        and (source := source_of(value))
    ):
        return trace.made(sources.Cursor(source))  # type: ignore[no-any-return]
    return _by_protocol(value)


def as_one(value: Any) -> Any:
    """One list for a choice of iterables, since an iterator cannot leave a branch."""
    if type(value := branches.resolve(value)) is not Choice:
        return value
    return branches.split(
        value, lambda option: current().made(sequences.open_entries(entries_of(option)))
    )


def _is_native_iterator(value: Any) -> bool:
    return type(origins.lookup(type(value), "__next__")) is types.WrapperDescriptorType


def _by_protocol(value: Any) -> Iterator[Any]:
    trace = current()
    if _is_native_iterator(value) or type(value) is sources.Cursor:
        check_advance(value)
        return value  # type: ignore[no-any-return]
    if method := attributes.special(value, "__iter__"):
        iterator = calls.call(method)
        advance = (
            None if type(iterator) is sources.Cursor else attributes.special(iterator, "__next__")
        )
        if advance is None:
            return iterate(iterator)
        return trace.made(_until(StopIteration, lambda _: calls.call(advance)))  # type: ignore[no-any-return]
    if mappings.is_mapping(value):
        return iterate(mappings.METHODS["keys"](value))
    if method := attributes.special(value, "__getitem__"):
        return trace.made(_until(IndexError, lambda index: calls.call(method, index)))  # type: ignore[no-any-return]
    if origins.lookup(type(value), "__iter__") is None:
        raise TypeError(f"{type(value).__name__!r} object is not iterable")
    if type(value) is not types.MappingProxyType:
        refuse("outside-iterator", f"A {type(value).__name__} is iterated.")
    return trace.made(iter(value))  # type: ignore[no-any-return]


def _until(end: type[Exception], produce: Callable[[int], Any]) -> Iterator[Any]:
    for index in itertools.count():
        try:
            with current().handling(Handler(lambda: end, False)):
                item = produce(index)
        except end:
            return
        yield item


def over_sequence(container: Any) -> Iterator[Any]:
    """Follows changes to the container as it goes, as Python's own iterator does."""
    stamp, listed, index, changes = None, [], 0, 0
    while True:
        if current() is None:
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


def check_advance(iterator: Any) -> None:
    """An iterator's position is in no journal, so only the region that made it may move it."""
    trace = current()
    frame = getattr(iterator, "gi_frame", None)
    if frame and origins.module_origin(frame.f_globals.get("__name__")) is origins.Origin.LIBRARY:
        return
    if id(iterator) in trace.copies:
        refuse("outside-iterator", "This iterator is used after a loop that a tensor may have cut.")
    if frame and not trace.journal.birth(iterator) and _is_fresh_generator(iterator):
        trace.made(iterator)
    if not trace.journal.birth(iterator):
        refuse("outside-iterator", "This iterator is older than the call.")
    if not trace.journal.is_local(iterator):
        refuse("outside-iterator", "This iterator is advanced in a tensor loop or branch.")


def _is_fresh_generator(iterator: Any) -> bool:
    """A generator with rewritten code and no path to it comes from a call in this trace."""
    trace = current()
    is_pinned = trace.paths.find(iterator) is not None
    is_new = inspect.getgeneratorstate(iterator) == inspect.GEN_CREATED
    return is_new and not is_pinned and trace.library.is_rewritten(iterator.gi_code)


def spoil(iterator: Any) -> None:
    current().keep_alive.append(iterator)
    current().copies.add(id(iterator))


def advance(iterator: Any, default: Any = MISSING) -> Any:
    """The built-in `next`."""
    if issubclass(type(iterator), STREAMS):
        if default is not MISSING:
            return sources.Stream(iterator).step(
                0, sources.Body(lambda item: item, lambda: default)
            )
        if current().would_catch(StopIteration):
            refuse("caught-at-run-time", "Only the graph can tell when this iterator ends.")
        return foreign.call(next, iterator)
    if generators.must_drive(iterator):
        return calls.call(prelude.first, iterator, () if default is MISSING else (default,))
    if type(iterator) is sources.Cursor or _is_native_iterator(iterator):
        check_advance(iterator)
        return next(iterator) if default is MISSING else next(iterator, default)
    method = attributes.special(iterator, "__next__")
    if method is None:
        raise TypeError(f"{type(iterator).__name__!r} object is not an iterator")
    if default is MISSING:
        return calls.call(method)
    return next(_until(StopIteration, lambda _: calls.call(method)), default)


def resume(method: Any, iterator: Any, *args: Any) -> Any:
    check_advance(iterator)
    return method(iterator, *args)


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
    return bool(form) and _is_dynamic(form[1])


def _is_dynamic(value: Any) -> bool:
    if mappings.uncertain_view(value) is not None:
        return True
    if is_listed(value):
        return has_markers(sequences.opened(value))
    if issubclass(type(value), (sources.Source, sources.Cursor, *DATASETS, Choice)):
        return True
    return parts.is_tensor_like(value) or generators.must_drive(value)


def _listed(value: Any) -> Any:
    if not _listed_form(value):
        return calls.call(prelude.listed, value)
    listed, over = _listed_form(value)
    check_advance(value)
    value.close()
    return listed(over)


def _listed_without_effects(value: Any) -> Any:
    """Runs a generator expression to its end early, which only code without effects allows."""
    trace = current()
    old = dict(trace.write_counts)
    known = len(trace.journal.births)
    listed = _listed(value)
    fresh = set(itertools.islice(trace.journal.births, known, None))
    if any(
        count != old.get(key, 0) and key not in fresh for key, count in trace.write_counts.items()
    ):
        refuse("run-time-list", "A generator with side effects runs over a tensor.")
    return listed


def entries_of(value: Any) -> Sequence[Any]:
    """All the items of an iterable, as entries of a list."""
    value = choices.narrow(value)
    if is_listed(value):
        is_bounded = isinstance(value, collections.deque) and value.maxlen is not None
        return sequences.opened(value) if is_bounded else sequences.entries(value)
    if is_expression(value):
        return sequences.entries(_listed(value))
    if _is_dynamic(value) or issubclass(type(value), STREAMS):
        return _entries_by_loop(value)
    return list(itertools.islice(iterate(value), sources.MOST_UNROLLED * 500))


def _entries_by_loop(value: Any) -> Sequence[Any]:
    source = None if type(value) is Choice or _is_started(value) else source_of(value)
    if source is None:
        return sequences.entries(calls.call(prelude.listed, value))
    if type(source.count) is int and source.count <= 16 and not source.may_end_early:
        return list(source.one_by_one())
    return sequences.entries(calls.call(prelude.listed, source))


def _is_started(value: Any) -> bool:
    return type(value) is sources.Cursor and value.items is not None


def items_of(value: Any) -> list[Any]:
    """All the items of an iterable, whose number must be known now."""
    if is_expression(value) or is_listed(value):
        return sequences.items(current().made(list(entries_of(value))))
    return list(iterate(value))


def unpack(value: Any, count: int, star: int | None) -> Any:
    """The items for an assignment with several targets."""
    value = branches.resolve(value)
    if type(value) is tuple and star is None and not has_markers(value):
        return value
    if type(value) is Choice:
        return branches.split(value, lambda option: tuple(unpack(option, count, star)))
    if star is not None and is_listed(value) and has_markers(sequences.opened(value)):
        middle = sequences.get(value, slice(star, star + 1 - count or None))
        before = [sequences.get(value, index) for index in range(star)]
        return [*before, *middle, *(sequences.get(value, i) for i in range(star + 1 - count, 0))]
    source = None if is_expression(value) else source_of(value)
    if source is None:
        return items_of(value) if is_expression(value) else iterate(value)
    if star is None and type(source.count) is not int and not source.may_end_early:
        holds = tf.equal(source.count.tensor, count)
        current().check(holds, f"There are not {count} values to unpack.", ValueError)
        return [source.item(index) for index in range(count)]
    return source.one_by_one()


def zipped(iterables: Sequence[Any], combine: Callable[..., Any], native: Any) -> Any:
    """`zip`, `enumerate` and `map`: a cursor if any of `iterables` needs a tensor loop."""
    iterables = list(map(as_one, iterables))
    if not any(is_tensor_loop(value) for value in iterables):
        return current().made(native(*map(iterate, iterables)))
    found = [source_of(value) or _static_source(value) for value in iterables]
    return current().made(sources.Cursor(sources.Zip(found, combine)))


def is_tensor_loop(value: Any) -> bool:
    if type(value) is sources.Cursor:
        return type(value.source) not in (sources.Counter, type(None))
    return issubclass(type(value), STREAMS) or (
        _is_dynamic(value) and type(value) not in (Choice, *mappings.VIEWS, dict)
    )


def _static_source(value: Any) -> sources.Source:
    if type(value) is range:
        return sources.Range(value.start, value.stop, value.step)
    if type(value) not in mappings.VIEWS and _is_native_iterator(value):
        listed = list(itertools.islice(iterate(value), sources.MOST_UNROLLED))
        spoil(value)
        return sources.Listed(listed)
    return sources.Listed(items_of(value), _watch(value))
