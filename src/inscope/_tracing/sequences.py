"""Reading lists, tuples and deques, whose entries may be markers for many items."""

from __future__ import annotations

import collections
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tracking
from inscope._context import current
from inscope._state import containers
from inscope._state.slots import Content
from inscope._tracing import (
    branches,
    changing_keys,
    expressions,
    generators,
    lifting,
    old_items,
    set_members,
)
from inscope._values import choices, parts, scalars
from inscope._values.lattice import Describer
from inscope._values.runs import Growth, Prefix, Run, fold, has_markers, is_marker
from inscope._values.standins import Choice, Dynamic, Host

COUNT_UNKNOWN = "Each item is needed here, and their number is not known yet."


def is_sequence(value: Any) -> bool:
    cls = type(containers.storage_of(value))
    return issubclass(cls, (list, tuple, collections.deque)) or cls is tracking.TupleWrapper


def entries(container: Any) -> Sequence[Any]:
    """The entries, with old items still behind their marker."""
    if type(container) is tracking.TupleWrapper:
        container = tracking.proxy_storage(container)
    if issubclass(type(container), tuple):
        return tuple(tuple.__iter__(container))
    container = lifting.storage_of(container)
    return set_members.with_flags(container, stored_entries(container))


def stored_entries(container: Any) -> Sequence[Any]:
    changing_keys.settle(container)
    old = old_items.OldItems.of(container)
    if old is None or current().journal.is_written(Content(container)):
        return Content(container).get()
    return Content(container).get() if current().library.has_grown(old) else (old.marker,)


def opened(container: Any) -> list[Any]:
    """The entries, with old items read. What remains are items and runs."""
    found = open_entries(entries(container))
    limit = getattr(container, "maxlen", None) if isinstance(container, collections.deque) else None
    if limit is None:
        return found
    return (
        _slice(found, slice(-limit, None))
        if has_markers(found)
        else found[len(found) - limit :]
        if len(found) > limit
        else found
    )


def open_entries(listed: Sequence[Any]) -> list[Any]:
    nested = (e.source.open(e.kept) if type(e) is Prefix else (e,) for e in listed)
    return [entry for group in nested for entry in group]


def items(container: Any) -> list[Any]:
    """The items of a sequence whose length must be known now."""
    found: list[Any] = []
    for entry in opened(container):
        if type(entry) is not Run:
            found.append(entry)
        elif entry.static_count is not None:
            found += [entry.get(index) for index in range(entry.static_count)]
        else:
            generators.drive_or_refuse("run-time-list", COUNT_UNKNOWN)
    return found


def _unread(container: Any) -> tuple[old_items.OldItems, Sequence[Any]] | None:
    """The old items and the new ones, if the old are unread and the new are plain items."""
    found = entries(container)
    if not found or type(found[0]) is not Prefix or found[0].kept is not None:
        return None
    is_bounded = isinstance(container, collections.deque) and container.maxlen is not None
    if has_markers(found[1:]) or found[0].source.entries is not None or is_bounded:
        return None
    return found[0].source, found[1:]


def is_untouched(container: Any) -> bool:
    found = stored_entries(container)
    return len(found) == 1 and type(found[0]) is Prefix and found[0].kept is None


def sample_of(storage: Any) -> list[Any]:
    """The first few items of any container, raw."""
    return list(itertools.islice(dict.values(storage) if isinstance(storage, dict) else storage, 8))


def length(container: Any) -> Any:
    found = entries(container)
    if isinstance(container, collections.deque) and container.maxlen is not None:
        found = opened(container)
    return count_of(found)


def count_of(listed: Sequence[Any]) -> Any:
    total: Any = sum(not is_marker(entry) for entry in listed)
    for entry in filter(is_marker, listed):
        if type(entry) is Run:
            known = entry.static_count
            count = Dynamic(entry.count, int) if known is None else known
        elif entry.kept is None:
            count = entry.source.length()
        else:
            count = expressions.binary("mul", Dynamic(entry.kept, bool), entry.source.length())
        total = (
            count if type(total) is int and not total else expressions.binary("add", total, count)
        )
    return total


def truth(container: Any) -> Any:
    found = entries(container)
    if not all(map(is_marker, found)):
        return True
    if unread := _unread(container):
        return unread[0].has_at_least(1)
    return expressions.truth(count_of(found))


def get(container: Any, key: Any) -> Any:
    if type(key) is slice:
        return _get_slice(container, key)
    key = as_index(key)
    if id(storage := lifting.storage_of(container)) in current().pending_stores and type(key) in (
        int,
        Host,
    ):
        return _get_while_stores_wait(storage, key)
    unread = _unread(container)
    if type(key) is Host and not key.steady:
        return _get_at_host(container, key, unread)
    if type(key) is Dynamic:
        return at(opened(container), key)
    index = operator.index(key)
    if unread:
        old, new = unread
        if index < -len(new) and old.has_at_least(-index - len(new)):
            return old.item(index + len(new))
        if index >= 0 and old.has_at_least(index + 1):
            return old.item(index)
    found = entries(container)
    if -len(found) <= index < 0 and not has_markers(found[index:]):
        return found[index]
    return at(opened(container), index)


def _get_while_stores_wait(storage: Any, key: Any) -> Any:
    if found := changing_keys.waiting_value(storage, key):
        return found[0]
    old = old_items.OldItems.of(storage)
    assert old is not None
    return old.item(key.example, key.node) if type(key) is Host else old.item(key)


def _get_at_host(container: Any, key: Host, unread: Any) -> Any:
    """Guards only which side of the old items an index is on, and not the index itself."""
    binary, holds = expressions.binary, expressions.truth
    if not unread:
        listed = opened(container)
        return at(listed, _in_graph(key) if has_markers(listed) else operator.index(key))
    old, new = unread
    size = Host(old.length_node())
    place = (
        binary("add", binary("add", key, size), len(new)) if holds(binary("lt", key, 0)) else key
    )
    if not holds(binary("ge", place, 0)):
        raise IndexError("list index out of range")
    if holds(binary("lt", place, size)):
        return old.item(place.example, place.node)
    return new[operator.index(binary("sub", place, size))]


def _in_graph(index: Any) -> Any:
    return Dynamic(scalars.exact_tensor(index, int), int) if type(index) is Host else index


def as_index(key: Any) -> Any:
    if not parts.is_tensor_like(key):
        return key
    tensor = tf.convert_to_tensor(key)
    if not tensor.dtype.is_integer:
        raise TypeError("only integer scalar arrays can be converted to a scalar index")
    return Dynamic(tf.reshape(tensor, []) if tensor.shape.rank != 0 else tensor, int)


def at(listed: Sequence[Any], index: Any) -> Any:
    """The item at an index that is an int or a `Dynamic` one, among items and runs."""
    if type(index) is int:
        passed = listed[: index + 1] if index >= 0 else listed[index:]
        if not has_markers(passed):
            return listed[index]
        if index == -1 and not listed[-1].backward:
            listed[-1].wants.add("newest")
            if listed[-1].newest is not None:
                return _newest(listed)
    if not has_markers(listed):
        if not listed:
            raise IndexError("list index out of range")
        return (
            Choice(position(index, len(listed)), dict(enumerate(listed)))
            if len(listed) > 1
            else (position(index, 1), listed[0])[1]
        )
    *head, last = listed
    if not head or has_markers(head) or type(last) is not Run:
        run = as_run(listed)
        return run.get(position(index, run.count))
    # Folding the first items into the run would copy it, on every trip of a loop.
    place = position(index, len(head) + last.count)
    with current().selecting():
        return branches.choose(
            Dynamic(place < len(head), bool),
            lambda: branches.resolve(Choice(place, dict(enumerate(head)))),
            lambda: last.get(place - len(head)),
        )


def _newest(listed: Sequence[Any]) -> Any:
    """The last item, without reading it from the run, whose gradient would be quadratic."""
    run = listed[-1]
    if len(listed) == 1:
        current().check(run.count > 0, "An empty list has no last item.", IndexError)
        return run.copy_of(run.newest)
    tag = tf.cast(run.count > 0, tf.int32)
    return branches.merged(Choice(tag, {0: at(listed[:-1], -1), 1: run.copy_of(run.newest)}))


def position(index: Any, count: Any) -> Any:
    """A Python index as an int32 tensor that is checked, and is not negative."""
    tensor = index if type(index) is int else tf.cast(index.tensor, tf.int32)
    tensor = tf.where(tensor < 0, tensor + count, tensor)
    in_range = (tensor >= 0) & (tensor < count)
    with tf.control_dependencies(
        current().check(in_range, "A list index is out of range.", IndexError)
    ):
        return tf.maximum(tf.minimum(tensor, count - 1), 0)


def as_run(listed: Sequence[Any]) -> Run:
    """All of `listed` as one run."""
    if len(listed) == 1 and type(listed[0]) is Run:
        return listed[0]
    backward = type(listed[-1]) is Run and listed[-1].backward
    tail = Describer(graph=current().journal.region.graph).repeated(listed, backward)
    return fold(listed, tail.item, backward, tail.growth.most)


def _get_slice(container: Any, key: slice) -> Any:
    key = slice(*(as_index(part) for part in (key.start, key.stop, key.step)))
    unread = _unread(container)
    is_suffix = key.stop is None and key.step is None
    if is_suffix and key.start is None:
        found: Sequence[Any] = entries(container)
    elif unread and is_suffix and type(key.start) is int and key.start < 0:
        old, new = unread
        found = (
            [*old.last(-key.start - len(new)), *new] if -key.start > len(new) else new[key.start :]
        )
    else:
        found = _slice(opened(container), key)
    return like(container, found)


def like(container: Any, listed: Sequence[Any]) -> Any:
    if issubclass(type(container), tuple) or type(container) is tracking.TupleWrapper:
        return tuple(open_entries(listed))
    return new_list(listed)


def new_list(listed: Sequence[Any]) -> list[Any]:
    """A new list. Old items stay unread only at its front, and only if they are plain data."""
    listed = list(listed)
    first = listed[0] if listed else None
    stays = type(first) is Prefix and lifting.is_data(first.source.items[-1:])
    kept = listed[:1] if stays else []
    return current().made([*kept, *open_entries(listed[len(kept) :])])  # type: ignore[no-any-return]


def _slice(listed: Sequence[Any], key: slice) -> list[Any]:
    bounds = [choices.narrow(bound) for bound in (key.start, key.stop)]
    if not has_markers(listed) and Dynamic not in map(type, bounds):
        return list(listed[key])
    step = 1 if key.step is None else operator.index(key.step)
    if step == -1 and bounds == [None, None]:
        return reverse(listed)
    if not listed:
        return []
    run = as_run(listed)
    low, high = (0, run.count) if step > 0 else (-1, run.count - 1)
    start = _bound(bounds[0], low if step > 0 else high, run.count, low, high)
    stop = _bound(bounds[1], high if step > 0 else low, run.count, low, high)
    count = tf.maximum((stop - start + step - (1 if step > 0 else -1)) // step, 0)
    empty, growth = Run.empty(run.item, False, run.growth.most), Growth(None, run.growth.most)
    return [empty.extended(count, lambda index: run.get(start + index * step), growth)]


def _bound(bound: Any, default: Any, count: Any, low: Any, high: Any) -> Any:
    if bound is None:
        return default
    tensor = tf.cast(scalars.exact_tensor(bound, int), tf.int32)
    return tf.minimum(tf.maximum(tf.where(tensor < 0, tensor + count, tensor), low), high)


def reverse(listed: Sequence[Any]) -> list[Any]:
    return [entry.reversed() if type(entry) is Run else entry for entry in reversed(listed)]


def without(listed: Sequence[Any], key: slice) -> list[Any]:
    return _slice(listed, key)
