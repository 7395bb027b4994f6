"""Move elements into and out of a TensorList.

TensorListGather is never used, nor TensorListScatter, whose gradient it is. Its own gradient
drops the terms of a repeated index, and `tape.jacobian` and `tf.vectorized_map` mix up its first
two axes, without an error when their sizes are equal.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat

raw = tf.raw_ops


def shape_tensor(shape: Any) -> Any:
    sizes = -1 if shape.rank is None else [-1 if size is None else size for size in shape]
    return tf.constant(sizes, tf.int32)


def reserve(size: Any, dtype: Any, shape: Any) -> Any:
    return raw.TensorListReserve(
        element_shape=shape_tensor(shape), num_elements=size, element_dtype=dtype
    )


def is_blank(handle: Any) -> bool:
    return bool(handle.op.type == "TensorListReserve")


def item(input_handle: Any, index: Any, **element: Any) -> Any:
    if element["element_dtype"] == tf.string and input_handle.op.type == "TensorListFromTensor":
        # Once saved and loaded, a loop that takes a list of strings fails under an eager tape.
        return tf.gather(input_handle.op.inputs[0], index)
    return raw.TensorListGetItem(input_handle=input_handle, index=index, **element)


def unstack(blank: Any, rows: Any, shape: Any, *, grows: bool) -> Any:
    """A list as long as `blank` that starts with `rows`. An unwritten element reads as zeros."""
    sizes = tf.shape(rows)
    spare = raw.TensorListLength(input_handle=blank) - sizes[0]
    spare = tf.maximum(spare, 0) if grows else spare
    filled = tf.concat([rows, tf.zeros(tf.concat([[spare], sizes[1:]], 0), rows.dtype)], 0)
    return raw.TensorListFromTensor(tensor=filled, element_shape=shape_tensor(shape))


def scatter(handle: Any, indices: Any, rows: Any, *, grows: bool) -> Any:
    source = raw.TensorListFromTensor(tensor=rows, element_shape=shape_tensor(rows.shape[1:]))
    element = {"element_dtype": rows.dtype, "element_shape": tf.shape(rows)[1:]}

    def write(position: Any, target: Any) -> Any:
        return raw.TensorListSetItem(
            input_handle=target,
            index=indices[position],
            item=raw.TensorListGetItem(input_handle=source, index=position, **element),
            resize_if_index_out_of_bounds=grows,
        )

    return _repeat(write, tf.maximum(tf.size(indices), tf.shape(rows)[0]), handle)


def gather(handle: Any, indices: Any, dtype: Any, shape: Any) -> Any:
    element = {"element_dtype": dtype, "element_shape": shape_tensor(shape)}

    def read(position: Any, target: Any) -> Any:
        chosen = item(handle, indices[position], **element)
        return raw.TensorListSetItem(input_handle=target, index=position, item=chosen)

    count = tf.size(indices)
    filled = _repeat(read, count, reserve(count, dtype, shape))
    return raw.TensorListStack(input_handle=filled, **element)


def _repeat(step: Callable[[Any, Any], Any], count: Any, handle: Any) -> Any:
    return compat.while_v2(
        lambda position, _: position < count,
        lambda position, target: [position + 1, step(position, target)],
        [0, handle],
    )[1]
