"""A subscript with an index that changes from trip to trip, such as `x[:, t, 1:]`.

It becomes the same subscript with `:` for each such index, which is outside the loop if `x` is,
and then one row for each of them.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from inscope._compat import definitions, xla
from inscope._xla.builder import Builder, Declined, Scattered, known
from inscope._xla.sums import Terms


class _Subscript(NamedTuple):
    node: Any
    bounds: list[tf.Tensor]
    indices: list[tuple[int, tf.Tensor]]
    """Each with its axis in what `node` gives, the last axis first."""


def take_along(builder: Builder, values: tf.Tensor, index: tf.Tensor, axis: int) -> tf.Tensor:
    if values.shape.rank is None:
        raise Declined("it indexes a tensor of unknown rank")
    return builder.take(_axis_moved(builder, values, axis % values.shape.rank, 0), index)


def read(
    builder: Builder, node: Any, values: tf.Tensor, *bounds: tf.Tensor
) -> list[tf.Tensor] | None:
    if (subscript := _split(builder, node, values.shape.rank, bounds)) is None:
        return None
    if not _takes_everything(subscript.node, subscript.bounds):
        values = _apply(builder, subscript.node, values, *subscript.bounds)
    for axis, index in subscript.indices:
        place = _from_the_start(builder, index, builder.length_of(values, axis))
        values = take_along(builder, values, place, axis)
    return [values]


def gradient(
    builder: Builder, node: Any, shape: tf.Tensor, *operands: tf.Tensor
) -> list[Any] | None:
    *bounds, row = operands
    subscript = _split(builder, node, shape.shape.num_elements(), bounds)
    if subscript is None or len(subscript.indices) > 1:
        return None
    ((axis, index),) = subscript.indices
    forward = copy.deepcopy(subscript.node)
    forward.op = "StridedSlice"
    zeros = builder.build(lambda size: tf.zeros(size, row.dtype), shape)
    length = builder.length_of(_apply(builder, forward, zeros, *subscript.bounds), axis)
    place = _from_the_start(builder, index, length)

    def finish(stack: tf.Tensor) -> tf.Tensor:
        stack = _axis_moved(builder, stack, 0, axis)
        return _apply(builder, subscript.node, shape, *subscript.bounds, stack)

    scattered = Scattered(row, place, length, finish)
    if known(shape) is None:
        return [Terms((scattered,))]
    stack = builder.repeated(builder.build(tf.zeros_like, row), length)
    whole = finish(builder.put(stack, place, row))
    builder.scope_of(whole).scattered[id(whole)] = scattered
    return [whole]


def _apply(builder: Builder, node: Any, *inputs: tf.Tensor) -> tf.Tensor:
    return builder.build(lambda *given: xla.copy_of(node, given)[0], *inputs)


def _axis_moved(builder: Builder, values: tf.Tensor, source: int, target: int) -> tf.Tensor:
    order = [axis for axis in range(values.shape.rank) if axis != source]
    order.insert(target, source)
    return values if source == target else builder.build(lambda x: tf.transpose(x, order), values)


def _from_the_start(builder: Builder, index: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """A negative index counts from the end."""
    size = builder.build(lambda count: tf.cast(count, index.dtype), length)
    index = builder.build(lambda at, count: tf.where(at < 0, at + count, at), index, size)
    builder.require_within(index, size)
    return index


def _mask(node: Any, name: str) -> int:
    return int(definitions.attribute(node, f"{name}_mask").i)


def _takes_everything(node: Any, bounds: Sequence[tf.Tensor]) -> bool:
    whole = _mask(node, "begin") & _mask(node, "end") | _mask(node, "ellipsis")
    strides = known(bounds[2])
    is_reshaped = _mask(node, "new_axis") or _mask(node, "shrink_axis")
    return not is_reshaped and whole == 2 ** len(strides) - 1 and bool((strides == 1).all())


def _item(builder: Builder, vector: tf.Tensor, place: int) -> Any:
    """A number, or a tensor."""
    scope = builder.scope_of(vector)
    if vector.op.type == "Pack":
        item = builder.original(vector.op.inputs[place])
    elif (stack := builder.ahead(vector, scope)) is None:
        item = builder.build(lambda bounds: bounds[place], vector)
    else:
        column = builder.build(lambda rows: rows[:, place], stack)
        if known(column) is not None and len(set(known(column))) == 1:
            return known(column)[0]
        item = builder.take(column, scope.trip)
    return item if known(item) is None else known(item)


def _split(
    builder: Builder, node: Any, rank: int | None, bounds: Sequence[tf.Tensor]
) -> _Subscript | None:
    """None unless each bound that is a tensor belongs to a plain index."""
    is_fixed = known(bounds[0]) is not None or not builder.scope_of(*bounds).is_for_xla
    shrunk, dots, added = (_mask(node, name) for name in ("shrink_axis", "ellipsis", "new_axis"))
    if rank is None or is_fixed or known(bounds[2]) is None or shrunk & (dots | added):
        return None

    def items(vector: tf.Tensor, ignored: int) -> list[Any]:
        places = range(vector.shape[0])
        return [0 if ignored >> at & 1 else _item(builder, vector, at) for at in places]

    begin = items(bounds[0], _mask(node, "begin") & ~shrunk | dots | added)
    end = items(bounds[1], _mask(node, "end") | shrunk | dots | added)
    moving = [place for place, item in enumerate(begin) if tf.is_tensor(item)]
    bits = sum(1 << place for place in moving)
    is_plain = not any(map(tf.is_tensor, end))
    if not moving or bits & ~shrunk or not is_plain or (known(bounds[2])[moving] != 1).any():
        return None
    node = copy.deepcopy(node)
    node.attr["begin_mask"].i, node.attr["end_mask"].i = (
        _mask(node, name) | bits for name in ("begin", "end")
    )
    node.attr["shrink_axis_mask"].i = shrunk = shrunk & ~bits
    within_dots = rank - (len(begin) - 1 - added.bit_count())

    def axis_of(place: int) -> int:
        before = (1 << place) - 1
        return place - (shrunk & before).bit_count() + (within_dots - 1 if dots & before else 0)

    fixed = [[0 if tf.is_tensor(item) else item for item in items] for items in (begin, end)]
    constants = [builder.constant(items, bounds[0].dtype) for items in fixed]
    indices = [(axis_of(place), begin[place]) for place in reversed(moving)]
    return _Subscript(node, [*constants, bounds[2]], indices)
