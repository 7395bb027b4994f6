"""A TensorArray is a mutable object with one slot, its flow, as it is eagerly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tensors
from inscope._tracing.core import ops
from inscope._tracing.reads import access, boxes

WRITING_METHODS = ("write", "unstack", "scatter", "split")


def call_writing_method(name: str, array: Any, *args: Any, **kwargs: Any) -> Any:
    written = ops.call_library(getattr(array, name), *args, **kwargs)
    if tensors.is_eager_array(array):
        return written
    access.write(boxes.Flow(array), written.flow)
    return array


def items_of(flow: tf.Tensor, dtype: tf.DType) -> list[Any]:
    """The items of an eager TensorList, with None for any that was never written."""
    return [_item(flow, index, dtype) for index in range(int(tensors.list_length(flow)))]


def _item(flow: tf.Tensor, index: int, dtype: tf.DType) -> Any:
    try:
        return tensors.get_item(flow, index, dtype)
    except tf.errors.InvalidArgumentError:
        return None


def refill(array: Any, flow: tf.Tensor) -> Any:
    return tensors.refill_array(array, items_of(flow, array.dtype))


def make_eager(settings: Sequence[Any], flow: tf.Tensor) -> Any:
    dtype, dynamic_size, infer_shape, _ = settings
    array = tf.TensorArray(dtype, 0, dynamic_size, False, infer_shape=infer_shape)
    return refill(array, flow)
