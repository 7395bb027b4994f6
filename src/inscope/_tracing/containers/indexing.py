"""`sequence[key]`, where the key or the length may be known only to the entry or the graph."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._context import current
from inscope._tracing.containers import changing_keys, sequences
from inscope._tracing.core import ops, refusals
from inscope._tracing.reads import access, old_items
from inscope._tracing.regions import branches
from inscope._values import checks, choices, lattice, parts, scalars
from inscope._values.runs import Growth, ItemRun, has_markers
from inscope._values.standins import Choice, Dynamic, HostValue


def get(container: Any, key: Any) -> Any:
    if type(key) is slice:
        return _get_slice(container, key)
    key = as_index(key)
    storage = access.storage_of(container)
    if changing_keys.waiting_stores(storage) and type(key) in (int, HostValue):
        return _get_while_stores_wait(storage, key)
    unread = sequences.unread_items(container)
    if type(key) is HostValue and not key.steady:
        return _get_at_host(container, key, unread)
    if type(key) is Dynamic:
        return at(sequences.opened(container), key)
    index = refusals.as_python(operator.index, key)
    if unread:
        old, new = unread
        if index < -len(new) and old.has_at_least(-index - len(new)):
            return old.item(index + len(new))
        if index >= 0 and old.has_at_least(index + 1):
            return old.item(index)
    found = sequences.entries(container)
    if -len(found) <= index < 0 and not has_markers(found[index:]):
        return found[index]
    return at(sequences.opened(container), index)


def _get_while_stores_wait(storage: Any, key: Any) -> Any:
    if found := changing_keys.waiting_value(storage, key):
        return found[0]
    old = old_items.OldItems.of(storage)
    assert old is not None
    return old.item(key.example, key.node) if type(key) is HostValue else old.item(key)


def _get_at_host(container: Any, key: HostValue, unread: Any) -> Any:
    """Guards only which side of the old items an index is on, and not the index itself."""
    binary, holds = ops.binary, ops.truth
    if not unread:
        listed = sequences.opened(container)
        return at(listed, _in_graph(key) if has_markers(listed) else operator.index(key))
    old, new = unread
    size = HostValue(old.length_node())
    place = (
        binary("add", binary("add", key, size), len(new)) if holds(binary("lt", key, 0)) else key
    )
    if not holds(binary("ge", place, 0)):
        raise IndexError("list index out of range")
    if holds(binary("lt", place, size)):
        return old.item(place.example, place.node)
    return at(new, operator.index(binary("sub", place, size)))


def _in_graph(index: Any) -> Any:
    return Dynamic(scalars.exact_tensor(index, int), int) if type(index) is HostValue else index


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
            return refusals.as_python(operator.getitem, listed, index)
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
    if not head or has_markers(head) or type(last) is not ItemRun:
        run = lattice.as_run(listed)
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
        checks.require(run.count > 0, "An empty list has no last item.", IndexError)
        return run.copy_of(run.newest)
    tag = tf.cast(run.count > 0, tf.int32)
    return branches.merged(Choice(tag, {0: at(listed[:-1], -1), 1: run.copy_of(run.newest)}))


def position(index: Any, count: Any) -> Any:
    """A Python index as an int32 tensor that is checked, and is not negative."""
    tensor = index if type(index) is int else tf.cast(index.tensor, tf.int32)
    tensor = tf.where(tensor < 0, tensor + count, tensor)
    in_range = (tensor >= 0) & (tensor < count)
    with tf.control_dependencies(
        checks.require(in_range, "A list index is out of range.", IndexError)
    ):
        return tf.maximum(tf.minimum(tensor, count - 1), 0)


def _get_slice(container: Any, key: slice) -> Any:
    key = slice(*(as_index(part) for part in (key.start, key.stop, key.step)))
    unread = sequences.unread_items(container)
    is_suffix = key.stop is None and key.step is None
    if is_suffix and key.start is None:
        found: Sequence[Any] = sequences.entries(container)
    elif unread and is_suffix and type(key.start) is int and key.start < 0:
        old, new = unread
        found = (
            [*old.last(-key.start - len(new)), *new] if -key.start > len(new) else new[key.start :]
        )
    else:
        found = sliced(sequences.opened(container), key)
    return sequences.like(container, found)


def sliced(listed: Sequence[Any], key: slice) -> list[Any]:
    bounds = [choices.narrow(bound) for bound in (key.start, key.stop)]
    if not has_markers(listed) and Dynamic not in map(type, bounds):
        return list(refusals.as_python(operator.getitem, listed, key))
    step = 1 if key.step is None else operator.index(key.step)
    if step == -1 and bounds == [None, None]:
        return sequences.reverse(listed)
    if not listed:
        return []
    run = lattice.as_run(listed)
    low, high = (0, run.count) if step > 0 else (-1, run.count - 1)
    start = _bound(bounds[0], low if step > 0 else high, run.count, low, high)
    stop = _bound(bounds[1], high if step > 0 else low, run.count, low, high)
    count = tf.maximum((stop - start + step - (1 if step > 0 else -1)) // step, 0)
    empty, growth = ItemRun.empty(run.item, False, run.growth.most), Growth(None, run.growth.most)
    return [empty.extended(count, lambda index: run.get(start + index * step), growth)]


def _bound(bound: Any, default: Any, count: Any, low: Any, high: Any) -> Any:
    if bound is None:
        return default
    tensor = tf.cast(scalars.exact_tensor(bound, int), tf.int32)
    return tf.minimum(tf.maximum(tf.where(tensor < 0, tensor + count, tensor), low), high)
