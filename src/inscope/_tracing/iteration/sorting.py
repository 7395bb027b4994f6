"""`sorted`: by Python where the keys are known before the graph runs, and else by the graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._context import PLAIN, refuse, speaks_for_program
from inscope._tracing.containers import pinning, sequences, stacks, views
from inscope._tracing.core import ops, prelude
from inscope._tracing.host import pure
from inscope._tracing.iteration import consumers
from inscope._values import checks, forms, lattice, parts
from inscope._values.runs import Growth, ItemRun, has_markers
from inscope._values.standins import HostValue


def sort(iterable: Any, *, key: Any = None, reverse: Any = False) -> Any:
    if key is None and (uncertain := views.sorted_view(iterable, reverse)) is not None:
        return uncertain
    items = sequences.open_entries(consumers.entries_of(iterable))
    if all(type(entry) is not ItemRun or entry.static_count is not None for entry in items):
        items = sequences.items(tuple(items))
    keys = _without_unread_fields(items if key is None else _mapped(key, items))
    reverse = pinning.pinned(ops.truth(reverse))
    if has_markers(items) or (len(items) > 1 and any(map(_needs_graph, parts.leaves_of(keys)))):
        return sequences.new_list(_in_order(items, _order_in_graph(keys, reverse)))
    order = (
        pinning.pinned(pure.call(_order, keys, reverse)) if len(items) > 1 else range(len(items))
    )
    return sequences.new_list([items[index] for index in order])


def _mapped(function: Callable[..., Any], entries: list[Any]) -> list[Any]:
    return sequences.opened(ops.call(prelude.mapped, function, sequences.new_list(entries)))


def _without_unread_fields(keys: list[Any]) -> list[Any]:
    """Tuples whose first fields all differ are never compared any further."""
    if all(type(key) is tuple and key and type(key[0]) in PLAIN for key in keys):
        firsts = [key[0] for key in keys]
        return firsts if len(set(firsts)) == len(keys) else keys
    return keys


def _needs_graph(leaf: Any) -> bool:
    return type(leaf) is not HostValue and (parts.belongs_to_graph(leaf) or parts.is_dense(leaf))


@speaks_for_program
def _order(keys: list[Any], reverse: bool) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)


def _order_in_graph(keys: list[Any], reverse: bool) -> Any:
    """Python's order: it is stable in either direction, and takes tuples field by field."""
    widths = set(map(_width, keys))
    if len(widths) > 1:
        refuse("host-read", "The keys to sort by depend on tensors, and differ in kind.")
    fields = [
        _mapped(ops.call(prelude.item_getter, index), keys) for index in range(widths.pop())
    ] or [keys]
    direction, order = "DESCENDING" if reverse else "ASCENDING", None
    for column in map(_as_column, reversed(fields)):
        order = tf.range(tf.size(column)) if order is None else order
        order = tf.gather(order, tf.argsort(tf.gather(column, order), 0, direction, stable=True))
    return order


def _width(key: Any) -> int:
    """The length of a key that is a tuple, and else 0."""
    if type(key) is not ItemRun:
        return len(key) if type(key) is tuple else 0
    is_tuple = type(key.item) is forms.Struct and key.item.recipe == forms.TUPLE
    return len(key.item.children) if is_tuple else 0


def _as_column(keys: list[Any]) -> Any:
    column = stacks.exact_stack(keys)
    if column is None or column.shape.rank != 1 or column.dtype not in _SORTABLE:
        refuse("host-read", "The keys to sort by depend on tensors, and are not all numbers.")
    if column.dtype.is_floating:
        has_no_nan = ~tf.reduce_any(tf.math.is_nan(column))
        checks.require(has_no_nan, "A key to sort by is NaN, which has no place in the order.")
        return column
    return tf.cast(column, tf.int64)


_SORTABLE = (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64, tf.bool)


def _in_order(items: list[Any], order: Any) -> list[Any]:
    run = lattice.as_run(items)
    if not has_markers(items):
        return [run.get(index) for index in tf.unstack(order, len(items))]
    empty = ItemRun.empty(run.item, False, run.growth.most)
    growth = Growth(None, run.growth.most)
    return [empty.extended(run.count, lambda index: run.get(order[index]), growth)]
