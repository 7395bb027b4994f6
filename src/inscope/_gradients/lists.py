"""The rules for TensorLists, which know for each item whether it has a gradient.

Eagerly a list or a `TensorArray` is no op: an item that nothing uses gets no gradient at all.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

import tensorflow as tf

from inscope._compat import gradients, graphs, tensors
from inscope._gradients import cotangents
from inscope._gradients.cotangents import MARK, Cotangent, Dense, Items, Kind, Part
from inscope._gradients.flags import ALWAYS, NEVER, Flag


@dataclasses.dataclass(frozen=True)
class Item:
    """The gradient of one item of a list. It is added in place, and not as a list of its own."""

    index: tf.Tensor
    part: Part
    like: tf.Tensor

    @property
    def kind(self) -> Kind:
        return _kind_for(self.part)

    @property
    def present(self) -> Flag:
        return self.part.present


Term = Part | Item


def total(terms: Sequence[Term], like: tf.Tensor) -> Cotangent:
    """The sum of what the uses of a tensor send back."""
    whole = cotangents.total([term for term in terms if isinstance(term, Part)], like)
    for item in (term for term in terms if isinstance(term, Item)):
        whole = (_with_item(_marked(whole, item.kind, like), item),)
    return whole


def columns_for(listed: tf.Tensor) -> tuple[tf.DType, ...]:
    """The item dtypes of the `Items` that can hold any gradient of this list."""
    return _inner_columns(listed, len(gradients.dtypes_within(listed)) + 1)


def _inner_columns(listed: tf.Tensor, count: int) -> tuple[tf.DType, ...]:
    return (*[gradients.dtypes_within(listed)[0]] * (count - 1), MARK)


def _kind_for(item: Part) -> Kind:
    return Kind(Items, (*(leaf.dtype for leaf in item.leaves), MARK))


def _marked(whole: Cotangent, kind: Kind, like: tf.Tensor) -> Part:
    layout = cotangents.joined([kind, *(part.kind for part in whole)])
    return cotangents.fitted(whole, layout, like)[0].cleaned()


def _as_item(cotangent: Cotangent, like: tf.Tensor) -> Part:
    return cotangents.as_dense(cotangents.as_one(cotangent, like), like).cleaned()


def _row(item: Part) -> list[tf.Tensor]:
    """What each of the lists of an `Items` holds for this item."""
    return [*item.leaves, tf.cast(item.present.tensor(), MARK)]


def _item_of(row: Sequence[tf.Tensor], like: tf.Tensor) -> Part:
    *leaves, mark = row
    present = Flag.of(mark > 0)
    if len(leaves) == 1:
        return Dense.of(leaves[0], present, True)
    # The item is a list itself, which only a loop's saved values are.
    kind = Kind(Items, _inner_columns(like, len(leaves)), False)
    # One that was never set is read as something that is no list.
    unset = list(kind.absent(like).leaves)
    return kind.build(graphs.stock_cond(mark > 0, lambda: leaves, lambda: unset), present, True)


def _shapes(whole: Part, item: tf.Tensor) -> list[tf.Tensor | list[int]]:
    """An item that was never set is read as zeros of this shape."""
    return [cotangents.shape_of(item), *[[]] * (len(whole.leaves) - 1)]


def _read(whole: Part, index: tf.Tensor, item: tf.Tensor) -> list[tf.Tensor]:
    dtypes = whole.kind.dtypes if type(whole) is Items else [item.dtype]
    columns = zip(whole.leaves, dtypes, _shapes(whole, item), strict=True)
    return [tensors.get_item(column, index, dtype, shape) for column, dtype, shape in columns]


def _with_item(whole: Part, item: Item) -> Part:
    before = _read(whole, item.index, item.part.leaves[0])
    columns = zip(whole.leaves, before, _row(item.part), strict=True)
    leaves = [
        tensors.set_item(each, item.index, tf.add_n([old, new])) for each, old, new in columns
    ]
    return whole.kind.build(leaves, whole.present | item.present, True)


def _with_fewer(whole: Part, leaves: Sequence[tf.Tensor]) -> Part:
    """What is left may have no gradient at all."""
    kind = dataclasses.replace(whole.kind, is_exact=type(whole) is not Items)
    return kind.build(leaves, whole.present, whole.is_clean)


def _get_item(op: tf.Operation, given: Cotangent) -> list[Sequence[Term]]:
    return [[Item(op.inputs[1], _as_item(given, op.outputs[0]), op.outputs[0])]]


def _push_back(op: tf.Operation, given: Cotangent) -> list[Sequence[Term]]:
    whole, item = given[0], op.inputs[1]
    whole = whole.cleaned() if type(whole) is Items else whole
    dtypes = whole.kind.dtypes if type(whole) is Items else [item.dtype]
    columns = zip(whole.leaves, dtypes, _shapes(whole, item), strict=True)
    rest, row = zip(*(gradients.pop_last(*column) for column in columns), strict=True)
    if type(whole) is Items:
        return [[_with_fewer(whole, rest)], [_item_of(row, item)]]
    return [[_with_fewer(whole, rest)], [Dense.of(row[0], whole.present, whole.is_clean)]]


def _pop_back(op: tf.Operation, of_rest: Cotangent, of_item: Cotangent) -> list[Sequence[Term]]:
    rest, popped = op.outputs
    if of_item:
        item = _as_item(of_item, popped)
    elif type(of_rest[0]) is Items and len(of_rest[0].leaves) > 2:
        item = Kind(Items, _inner_columns(popped, len(of_rest[0].leaves) - 1)).absent(popped)
    else:
        item = Kind(Dense, (popped.dtype,)).absent(popped)
    whole = _marked(of_rest, _kind_for(item), rest)
    leaves = list(map(tensors.push_back, whole.leaves, _row(item)))
    return [[whole.kind.build(leaves, whole.present | item.present, True)]]


def set_item(op: tf.Operation, given: Cotangent, survives: Flag | None) -> list[Sequence[Term]]:
    """`survives` says when no later write replaces this one, if the earlier items do not matter."""
    before, index, item = op.inputs
    whole = given[0]
    if survives is None or type(whole) is Items:
        whole = _marked(given, whole.kind if type(whole) is Items else _flat(item), op.outputs[0])
    row, leaves = _read(whole, index, item), list(whole.leaves)
    if survives != ALWAYS or type(whole) is Items:
        leaves = [
            tensors.set_item(c, index, tf.zeros_like(t)) for c, t in zip(leaves, row, strict=True)
        ]
        if op.get_attr("resize_if_index_out_of_bounds") and type(whole) is Items:
            leaves = [_resized(column, before) for column in leaves]
    if type(whole) is Items:
        return [[_with_fewer(whole, leaves)], (), [_item_of(row, item)]]
    present = whole.present & (survives or NEVER)
    return [[_with_fewer(whole, leaves)], (), [Dense.of(row[0], present, whole.is_clean)]]


def _flat(item: tf.Tensor) -> Kind:
    return Kind(Items, (item.dtype, MARK))


def _resized(column: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.TensorListResize(input_handle=column, size=tensors.list_length(like))


def _resize(op: tf.Operation, given: Cotangent) -> list[Sequence[Term]]:
    return [[_with_fewer(given[0], [_resized(column, op.inputs[0]) for column in given[0].leaves])]]


def _gather(op: tf.Operation, given: Cotangent) -> list[Sequence[Term]]:
    """An item that is gathered twice has the sum of both gradients."""
    source, indices = op.inputs[:2]
    part = _as_item(given, op.outputs[0])
    sums = tf.math.unsorted_segment_sum(part.leaves[0], indices, tensors.list_length(source))
    marks = tf.fill(tf.shape(indices), tf.cast(part.present.tensor(), MARK))
    empty = _flat(op.outputs[0]).absent(source)
    leaves = list(map(_scattered, empty.leaves, [indices] * 2, (tf.gather(sums, indices), marks)))
    return [[empty.kind.build(leaves, part.present, True)]]


def _scattered(column: tf.Tensor, indices: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.TensorListScatterIntoExistingList(
        input_handle=column, tensor=rows, indices=indices
    )


def _scatter_into(op: tf.Operation, given: Cotangent) -> list[Sequence[Term]]:
    _, rows, indices = op.inputs
    whole = _marked(given, _flat(rows), op.outputs[0])
    shapes = tf.shape(rows)[1:], tf.zeros([0], tf.int32)
    values, marks = (
        tf.raw_ops.TensorListGather(
            input_handle=column, indices=indices, element_shape=shape, element_dtype=dtype
        )
        for column, shape, dtype in zip(whole.leaves, shapes, whole.kind.dtypes, strict=True)
    )
    pairs = zip(whole.leaves, (values, marks), strict=True)
    rest = [_resized(_scattered(c, indices, tf.zeros_like(t)), op.inputs[0]) for c, t in pairs]
    # Of two rows for one place, the later stays.
    order = tf.range(tf.size(indices))
    latest = tf.math.unsorted_segment_max(order, indices, tensors.list_length(op.outputs[0]))
    stays = tf.cast(tf.equal(tf.gather(latest, indices), order), tf.int32)
    values = tf.math.unsorted_segment_sum(values, stays * (order + 1) - 1, tf.size(indices))
    return [[_with_fewer(whole, rest)], [Dense.of(values, Flag.of(tf.reduce_any(marks > 0)), True)]]


def as_whole(part: Part) -> Part:
    """A list's gradient for a rule that takes all its items at once, with zeros for the unused."""
    if type(part) is not Items:
        return part
    present = part.present
    if not part.kind.is_exact:
        part = part.cleaned()
        marks = tensors.stack_list(part.leaves[-1], MARK, element_shape=[])
        present = Flag.of(tf.reduce_any(marks > 0))
    return Dense.of(part.leaves[0], present, part.is_clean)


RULES: dict[str, Callable[..., list[Sequence[Term]]]] = {
    "TensorListGetItem": _get_item,
    "TensorListPushBack": _push_back,
    "TensorListPopBack": _pop_back,
    "TensorListResize": _resize,
    "TensorListGather": _gather,
    "TensorListScatterIntoExistingList": _scatter_into,
}
"""For the other ops, which turn a whole list into a tensor or back, TensorFlow's rules do."""

JOINING = ("TensorListStack", "TensorListConcatV2")
"""Their rules only cut a gradient into items, so zeros stay zeros."""
