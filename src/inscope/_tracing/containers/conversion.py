"""Stand-ins become tensors where TensorFlow would make a constant of the real value."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import effects
from inscope._compat.execution import to_eager
from inscope._context import PLAIN, current, refuse, speaks_for_program
from inscope._state import trees
from inscope._tracing.containers import stacks
from inscope._tracing.core import refusals
from inscope._tracing.regions import branches
from inscope._values import parts, scalars, tensor_values
from inscope._values.runs import Marker, has_markers
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue, is_stand_in


def constant(
    stock: Callable[..., Any],
    value: Any,
    dtype: tf.DType | None,
    shape: Any,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if type(value) is float and not math.isfinite(value) and effects.has_op_callbacks():
        refuse("eager-only", f"A graph holds {value} in an op, which `enable_check_numerics` sees.")
    if type(value) in PLAIN or not any(map(_is_traced, _leaves(value))):
        return refusals.as_python(stock, value, dtype, shape, *args, **kwargs)
    current().is_approximate = True
    tensor = convert(value, None if dtype is None else tf.as_dtype(dtype))
    if not parts.is_dense(value) and type(value) is not stacks.View:
        tensor = tensor if _has_runs(value) else _without_gradient(value, tensor)
    if shape is None:
        return tensor
    return tf.fill(shape, tensor) if tensor.shape.rank == 0 else tf.reshape(tensor, shape)


def _without_gradient(value: Any, tensor: tf.Tensor) -> Any:
    """`tf.constant` of a list copies the values out of the tensors in it."""
    return tf.stop_gradient(tensor) if any(map(parts.is_dense, _leaves(value))) else tensor


def _has_runs(value: Any) -> bool:
    return any(issubclass(type(leaf), Marker) for leaf in _leaves(value))


def _leaves(value: Any) -> Iterator[Any]:
    return trees.leaves(value, _all_but_constants)


def _all_but_constants(value: Any) -> list[Any] | None:
    is_nested = issubclass(type(value), (list, tuple))
    return [item for item in value if type(item) not in PLAIN] if is_nested else None


def _is_traced(value: Any) -> bool:
    return is_stand_in(value) or issubclass(type(value), Marker) or parts.is_symbolic(value)


@speaks_for_program
def convert(value: Any, dtype: tf.DType | None) -> Any:
    value = branches.resolve(value)
    cls = type(value)
    if cls in (HostValue, Dynamic):
        return scalars.to_tensor(value, dtype)
    if cls is Deferred:
        return _from_numpy(tensor_values.tensor_behind(value), dtype)
    if cls is Choice:
        return _choice(value, dtype)
    if cls is stacks.View:
        return stacks.stack(value.entries, dtype)
    if issubclass(cls, Marker):
        value.refuse_use()
    if issubclass(cls, (list, tuple)) and any(map(_is_traced, _leaves(value))):
        return stacks.stack(list(value), dtype) if has_markers(value) else _nested(value, dtype)
    return tf.convert_to_tensor(value, dtype)


@speaks_for_program
def _from_numpy(tensor: tf.Tensor, dtype: tf.DType | None) -> Any:
    if dtype is None or dtype == tensor.dtype:
        return tensor
    to_eager(
        np.zeros(1, tensor.dtype.as_numpy_dtype), dtype
    )  # Raises if NumPy's would not convert.
    return tf.cast(tensor, dtype)


def _choice(choice: Choice, dtype: tf.DType | None) -> Any:
    result = branches.resolve(branches.split(choice, lambda option: convert(option, dtype)))
    if type(result) is not Choice:
        return result
    tensors = [option for option in choice.options.values() if parts.is_tensor(option)]
    if len(tensors) != 1:
        refuse("cannot-carry", "A tensor decides the dtype of this value.")
    # A Python number takes the dtype of the tensor that it gives way to.
    return _choice(choice, tensors[0].dtype)


def _nested(value: Any, dtype: tf.DType | None) -> Any:
    leaves = [branches.resolve(leaf) for leaf in tf.nest.flatten(value)]
    if dtype is None:
        dtype = next((leaf.dtype for leaf in leaves if parts.is_dense(leaf)), None)
    if dtype is None and all(scalars.type_of(leaf) for leaf in leaves):
        dtype = to_eager([scalars.sample_of(leaf) for leaf in leaves], None).dtype
        for leaf in leaves:
            if type(leaf) is HostValue and dtype == tf.int32:
                scalars.to_tensor(leaf)  # Guards that it stays within int32.
    return tf.raw_ops.Pack(values=[convert(item, dtype) for item in value])
