"""A list as a dense buffer, and the ops on lists."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import definitions
from inscope._xla.builder import Builder, Declined, Scattered, known


@dataclasses.dataclass(frozen=True, eq=False)
class Buffer:
    """With neither `stack` nor `item`, no item has been set, and each reads as zeros."""

    dtype: tf.DType
    declared: tf.TensorShape
    """What the list itself knows of its items' shape."""
    length: tf.Tensor
    stack: tf.Tensor | None = None
    item: tf.Tensor | None = None
    """What every item is. A shape that a loop has saved on each trip thus stays a constant."""
    only: Scattered | None = None
    """The one item that has been set."""

    def holding(self, stack: tf.Tensor, length: tf.Tensor | None = None) -> Buffer:
        self.declared.assert_is_compatible_with(stack.shape[1:])
        return Buffer(self.dtype, self.declared, self.length if length is None else length, stack)

    @property
    def is_unset(self) -> bool:
        return self.stack is None and self.item is None

    def one_for_all(self, builder: Builder, shape: tf.TensorShape) -> tf.Tensor:
        if self.item is not None:
            return self.item
        if not (shape := self.declared.merge_with(shape)).is_fully_defined():
            raise Declined("it reads an item of a list that has no known shape")
        return builder.build(lambda: tf.zeros(shape, self.dtype))

    def rows(self, builder: Builder, shape: tf.TensorShape) -> tf.Tensor:
        if self.stack is not None:
            return self.stack
        return builder.repeated(self.one_for_all(builder, shape), self.length)

    def size(self) -> tf.Tensor:
        return self.length

    def get(self, builder: Builder, index: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
        builder.require_within(index, self.length)
        if self.stack is None:
            return self.one_for_all(builder, shape)
        return builder.take(self.stack, index)

    def set(self, builder: Builder, index: tf.Tensor, item: tf.Tensor) -> Buffer:
        builder.require_within(index, self.length)
        stack = self.rows(builder, item.shape)
        stack.shape[1:].assert_is_compatible_with(item.shape)
        only = Scattered(item, index, self.length, lambda rows: rows) if self.is_unset else None
        return dataclasses.replace(self.holding(builder.put(stack, index, item)), only=only)

    def extended(self, builder: Builder, more: tf.Tensor) -> Buffer:
        if known(self.length) != 0:
            rows = self.rows(builder, more.shape[1:])
            if not rows.shape[1:].is_compatible_with(more.shape[1:]):
                raise Declined("the items of a list have different shapes")
            more = builder.build(lambda *both: tf.concat(both, 0), rows, more)
        return self.holding(more, builder.length_of(more))

    def push(self, builder: Builder, item: tf.Tensor) -> Buffer:
        return self.extended(builder, builder.build(lambda row: row[None], item))

    def shortened(self, builder: Builder, count: tf.Tensor) -> Buffer:
        length = builder.build(tf.subtract, self.length, count)
        if self.stack is None:
            return dataclasses.replace(self, length=length)
        return self.holding(builder.build(lambda rows, n: rows[:n], self.stack, length), length)

    def pop(self, builder: Builder, shape: tf.TensorShape) -> tuple[Buffer, tf.Tensor]:
        item = self.get(builder, builder.build(lambda length: length - 1, self.length), shape)
        return self.shortened(builder, builder.constant(1)), item

    def add(self, builder: Builder, other: Any) -> Any:
        if type(other) is not Buffer:
            return other.add(builder, self)
        builder.require(builder.build(tf.equal, self.length, other.length))
        if self.is_unset or other.is_unset:
            return other if self.is_unset else self
        stacks = [each.rows(builder, _ANY) for each in (self, other)]
        return self.holding(builder.build(lambda *both: tf.add_n(list(both)), *stacks))

    def zeros(self, builder: Builder) -> Buffer:
        shape = (
            self.stack.shape[1:] if self.stack is not None else getattr(self.item, "shape", _ANY)
        )
        unset = Buffer(self.dtype, self.declared, self.length)
        if self.declared.is_fully_defined() or self.is_unset:
            return unset
        return dataclasses.replace(unset, item=unset.one_for_all(builder, shape))


_ANY = tf.TensorShape(None)


def _shape(given: tf.Tensor) -> tf.TensorShape:
    """The shape of items, as the ops on lists take it."""
    if (sizes := known(given)) is None:
        return tf.TensorShape([None] * given.shape[0]) if given.shape.rank == 1 else _ANY
    return tf.TensorShape([None if size < 0 else size for size in sizes]) if sizes.ndim else _ANY


def _dtype(node: Any) -> tf.DType:
    return tf.as_dtype(node.attr["element_dtype"].type)


def _empty(builder: Builder, node: Any, shape: tf.Tensor, _: tf.Tensor) -> Buffer:
    """Only a loop's gradient gives a list a limit, which is that of the loop's trips."""
    declared = _ANY if _dtype(node) == tf.variant else _shape(shape)
    return Buffer(_dtype(node), declared, builder.constant(0))


def _push(builder: Builder, _: Any, listed: Any, item: Any) -> Any:
    """A loop saves the lists of a loop within it, each as its stack."""
    return listed.push(builder, item if tf.is_tensor(item) else item.rows(builder, _ANY))


def _pop(builder: Builder, node: Any, listed: Any, shape: tf.Tensor) -> tuple[Any, Any]:
    rest, item = listed.pop(builder, _shape(shape))
    if _dtype(node) == tf.variant:
        item = Buffer(item.dtype, _ANY, builder.length_of(item), item)
    return rest, item


def _reserve(builder: Builder, node: Any, shape: tf.Tensor, length: tf.Tensor) -> Buffer:
    builder.require(builder.build(lambda count: count >= 0, length))
    return Buffer(_dtype(node), _shape(shape), length)


def _from_tensor(builder: Builder, node: Any, stack: tf.Tensor, shape: tf.Tensor) -> Buffer:
    return Buffer(_dtype(node), _shape(shape), builder.length_of(stack)).holding(stack)


def _stack(builder: Builder, node: Any, listed: Any, shape: tf.Tensor) -> tf.Tensor:
    if (count := definitions.attribute(node, "num_elements").i) >= 0:
        builder.require(builder.build(lambda length: tf.equal(length, count), listed.size()))
    return listed.rows(builder, _shape(shape))


def _element_shape(builder: Builder, node: Any, listed: Any) -> tf.Tensor:
    shape, dtype = listed.declared, tf.as_dtype(node.attr["shape_type"].type)
    sizes = -1 if shape.rank is None else [-1 if size is None else size for size in shape]
    return builder.constant(sizes, dtype)


def _add(builder: Builder, _: Any, *terms: Any) -> Any:
    if any(map(tf.is_tensor, terms)):
        raise Declined("the shape of one of its variables varies")
    total = terms[0]
    for term in terms[1:]:
        total = total.add(builder, term)
    return total


RULES: dict[str, Any] = {
    "EmptyTensorList": _empty,
    "TensorListReserve": _reserve,
    "TensorListFromTensor": _from_tensor,
    "TensorListStack": _stack,
    "TensorListElementShape": _element_shape,
    "TensorListLength": lambda b, _, listed: listed.size(),
    "TensorListGetItem": lambda b, _, listed, index, shape: listed.get(b, index, _shape(shape)),
    "TensorListSetItem": lambda b, _, listed, index, item: listed.set(b, index, item),
    "TensorListPushBack": _push,
    "TensorListPopBack": _pop,
}
FOR_TENSORS_TOO: dict[str, Any] = {
    "AddN": _add,
    "AddV2": _add,
    "ZerosLike": lambda builder, _, listed: listed.zeros(builder),
}


def apply(builder: Builder, node: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    is_nested = "element_dtype" in node.attr and _dtype(node) == tf.variant
    if is_nested and node.op not in ("EmptyTensorList", "TensorListPushBack", "TensorListPopBack"):
        raise Declined("it uses a list of lists")
    made = (RULES | FOR_TENSORS_TOO)[node.op](builder, node, *inputs)
    return made if type(made) is tuple else [made]
