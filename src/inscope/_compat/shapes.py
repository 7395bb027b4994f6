"""Where TensorFlow and Keras make a static shape, and where they read one for the program."""

from __future__ import annotations

import sys
import types

import tensorflow as tf
from tensorflow.python.data.ops import structured_function
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops import gen_array_ops

DIMENSION = (tensor_shape, "as_dimension")
"""Every size of every `TensorShape` passes through it."""
RESHAPE = (gen_array_ops, "reshape")

SHAPE_TAKERS = frozenset({"build", "build_wrapper", "Input", "InputSpec", "InputLayer"})
"""What Keras declares static shapes with. It keeps them as tuples, and not as `TensorShape`."""


def is_called_from(module: types.ModuleType) -> bool:
    frame: types.FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals is not vars(module):
        frame = frame.f_back
    return frame is not None


def is_in_dataset_function() -> bool:
    """Whether `tf.data` is tracing a function, which it does in eager mode too."""
    return is_called_from(structured_function)


def is_from_inference(error: BaseException | None) -> bool:
    """Whether an op rejected its inputs for what is known of them, as its kernel would."""
    while error is not None and not isinstance(error, tf.errors.InvalidArgumentError):
        error = error.__context__
    return error is not None
