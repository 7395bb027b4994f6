"""What eager code can read of a tensor: its sizes, and its value as NumPy or a number."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from inscope._values import parts, scalars
from inscope._values.standins import Deferred, Dynamic


def size_of(tensor: tf.Tensor, axis: int) -> Any:
    known = None if tensor.shape.rank is None else tensor.shape[axis]
    if known is not None:
        return known
    return Dynamic(tf.shape(tensor)[axis], int)


def numpy_of(tensor: tf.Tensor) -> Any:
    if type(tensor) is not tf.RaggedTensor:
        if isinstance(tensor, tf.Tensor) and not parts.is_symbolic(tensor):
            return tensor.numpy()
        tensor = tf.convert_to_tensor(tensor)
    if tensor.shape.rank != 0 or tensor.dtype == tf.bfloat16:
        return Deferred(eager_numpy, np.ndarray if tensor.shape.rank else None, (tensor,))
    kind = bytes if tensor.dtype == tf.string else np.dtype(tensor.dtype.as_numpy_dtype).type
    return Dynamic(tf.stop_gradient(tensor), kind)


def eager_numpy(tensor: tf.Tensor) -> Any:
    return tensor.numpy()


def number_of(tensor: tf.Tensor, kind: type | None) -> Any:
    """The Python number in a tensor of one element."""
    tensor = tf.convert_to_tensor(tensor)
    if tensor.shape.num_elements() not in (None, 1):
        raise TypeError("only length-1 arrays can be converted to Python scalars")
    dtype = tensor.dtype
    kind = kind or (
        bytes if dtype == tf.string else type(np.zeros((), dtype.as_numpy_dtype).item())
    )
    known = tf.get_static_value(tensor)
    if known is not None:
        return kind(np.asarray(known).item())
    scalar = tf.stop_gradient(tf.reshape(tensor, []))
    if kind is int and dtype == tf.int32:
        return Dynamic(scalar, int)
    return Dynamic(scalar if kind is bytes else tf.cast(scalar, scalars.dtype_of(kind)), kind)


def tensor_behind(value: Deferred) -> Any:
    """The tensor that `value` is the NumPy form of."""
    if value.function is not eager_numpy:
        value.concrete()
    return tf.stop_gradient(value.args[0])


def is_numpy_form(value: object) -> bool:
    """Whether `value` is what `tensor.numpy()` gave."""
    return type(value) is Deferred and value.function is eager_numpy


def truth_of(tensor: tf.Tensor) -> Dynamic:
    if tensor.shape.num_elements() not in (None, 1):
        raise ValueError("The truth value of an array with more than one element is ambiguous.")
    tensor = tensor if tensor.shape.rank == 0 else tf.reshape(tensor, [])
    if tensor.dtype != tf.bool:
        tensor = tf.not_equal(tensor, tf.zeros([], tensor.dtype))
    return Dynamic(tensor, bool)
