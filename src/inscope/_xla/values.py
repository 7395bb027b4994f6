"""What passes between stages, and what of it a compiled form may take as fixed."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from inscope._compat import tensors
from inscope._xla import allowed
from inscope._xla.builder import Declined
from inscope._xla.lists import Buffer

MOST_VARIANTS = 3
"""A size or a number that has had more values than this is no longer taken as fixed."""
_MOST_FIXED_NUMBERS = 8
_COUNTS = frozenset(dtype.as_datatype_enum for dtype in (tf.int32, tf.int64, tf.bool))
_PARTS = ("length", "stack", "item")


class Spec(NamedTuple):
    shape: tuple[int | None, ...]
    content: bytes | None
    """Of a few integers or flags, which may be sizes or a number of trips."""


class Watch:
    """Sees one input on each call."""

    def __init__(self) -> None:
        self._seen: dict[int | None, set[Any]] = collections.defaultdict(set)
        self._last: tuple[Any, Any] = None, None

    def see(self, tensor: tf.Tensor) -> Spec:
        exact = exactly(tensor, len(self._seen[None]) <= MOST_VARIANTS)
        last, spec = self._last
        if exact != last:
            shape = tuple(self._if_steady(*each) for each in enumerate(exact.shape))
            content = self._if_steady(None, exact.content)
            spec = Spec(shape, None if None in shape else content)
            self._last = exact, spec
        return spec  # type: ignore[no-any-return]

    def _if_steady(self, place: int | None, value: Any) -> Any:
        if len(seen := self._seen[place]) <= MOST_VARIANTS:
            seen.add(value)
        return value if len(seen) <= MOST_VARIANTS else None


def exactly(tensor: tf.Tensor, with_content: bool = True) -> Spec:
    dtype, shape = tensors.dtype_and_shape(tensor)
    is_few = dtype in _COUNTS and len(shape) < 2 and sum(shape) <= _MOST_FIXED_NUMBERS
    return Spec(shape, tensor.numpy().tobytes() if with_content and is_few else None)


def leaves(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if type(value) is Buffer:
            yield from (part for name in _PARTS if (part := getattr(value, name)) is not None)
        else:
            yield value


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """A value with each of its leaves changed, in the order of `leaves`."""
    if type(value) is not Buffer:
        return change(value)
    parts = {name: part for name in _PARTS if (part := getattr(value, name)) is not None}
    return dataclasses.replace(value, only=None, **{name: change(p) for name, p in parts.items()})


def layout(value: Any) -> Any:
    if type(value) is not Buffer:
        return None
    sizes = None if value.declared.rank is None else tuple(value.declared)
    return value.dtype, sizes, value.stack is None, value.item is None


def as_list(value: Any) -> Any:
    """For TensorFlow's own kernels."""
    if type(value) is not Buffer:
        return value
    declared = value.declared
    shape = -1 if declared.rank is None else [-1 if size is None else size for size in declared]
    shape = tf.constant(shape, tf.int32)
    if value.is_unset:
        return tf.raw_ops.TensorListReserve(
            element_shape=shape, num_elements=value.length, element_dtype=value.dtype
        )
    stack = value.stack
    if stack is None:
        stack = tf.repeat(tf.expand_dims(value.item, 0), value.length, 0)
    return tf.raw_ops.TensorListFromTensor(tensor=stack, element_shape=shape)


def as_buffer(listed: Any) -> Any:
    """What is no list stays as it is. Nothing tells a list's dtype but trying it."""
    if type(listed) is Buffer or listed.dtype != tf.variant:
        return listed
    sizes = tf.raw_ops.TensorListElementShape(input_handle=listed, shape_type=tf.int32).numpy()
    declared = tf.TensorShape(
        [None if size < 0 else size for size in sizes] if sizes.ndim else None
    )
    for dtype in allowed.DTYPES:
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            stack = tf.raw_ops.TensorListStack(
                input_handle=listed, element_shape=-1, element_dtype=dtype
            )
            return _buffer_of(stack, declared)
    raise Declined("it is given a list that cannot be stacked")


def _buffer_of(stack: tf.Tensor, declared: tf.TensorShape) -> Buffer:
    length = tf.convert_to_tensor(stack.shape[0])
    if stack.dtype == tf.int32 and stack.shape.rank < 3 and stack.shape[0]:
        rows = stack.numpy()
        if (rows == rows[0]).all():
            return Buffer(stack.dtype, declared, length, item=tf.constant(rows[0]))
    return Buffer(stack.dtype, declared, length, stack)


def is_for_xla(tensor: tf.Tensor) -> bool:
    return tensor.dtype in allowed.DTYPES or tensor.dtype == tf.resource
