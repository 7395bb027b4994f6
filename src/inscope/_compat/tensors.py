"""TensorLists, TensorArrays and composite tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.distribute import input_lib
from tensorflow.python.framework import composite_tensor
from tensorflow.python.ops import handle_data_util, list_ops, tensor_array_ops

empty_list = list_ops.empty_tensor_list
reserve_list = list_ops.tensor_list_reserve
list_from_tensor = list_ops.tensor_list_from_tensor
push_back = list_ops.tensor_list_push_back
set_item = list_ops.tensor_list_set_item
get_item = list_ops.tensor_list_get_item
stack_list = list_ops.tensor_list_stack
concat_list = list_ops.tensor_list_concat
split_into_list = list_ops.tensor_list_split
list_length = list_ops.tensor_list_length
copy_handle_data = handle_data_util.copy_handle_data

DISTRIBUTED_DATASETS = (input_lib.DistributedDataset, input_lib.DistributedDatasetsFromFunction)
DISTRIBUTED_ITERATOR = input_lib.DistributedIteratorBase


inherits = type.__subclasscheck__
"""For each new class, an abstract base's own check would ask every one of its many subclasses."""


def is_composite(value: Any) -> bool:
    """Whether `value` is a bundle of tensors. Variables are composite in name only."""
    cls = type(value)
    return inherits(composite_tensor.CompositeTensor, cls) and not inherits(tf.Variable, cls)


def dtype_and_shape(tensor: Any) -> tuple[int, tuple[int, ...]]:
    """Those of an eager tensor, in the quickest form."""
    return tensor._datatype_enum(), tensor._shape_tuple()


def number_in(tensor: Any) -> int:
    """That of an eager tensor, in the quickest way."""
    return int(tensor._numpy_internal())


def spec_of(value: Any) -> Any:
    return tf.TensorArraySpec.from_value(value) if is_array(value) else value._type_spec


def components(value: Any) -> list[Any]:
    return [value.flow] if is_array(value) else tf.nest.flatten(value, expand_composites=True)


def component_specs(spec: Any) -> list[Any]:
    if isinstance(spec, tf.TensorArraySpec):
        return [tf.TensorSpec([], tf.variant)]
    return tf.nest.flatten(spec, expand_composites=True)  # type: ignore[no-any-return]


def from_components(spec: Any, tensors: Sequence[Any]) -> Any:
    if isinstance(spec, tf.TensorArraySpec):
        return spec._from_components(list(tensors))
    return tf.nest.pack_sequence_as(spec, list(tensors), expand_composites=True)


def is_array(value: Any) -> bool:
    return type(value) is tf.TensorArray


def is_eager_array(value: Any) -> bool:
    return isinstance(value._implementation, tensor_array_ops._EagerTensorArray)


def empty_flow(spec: Any) -> Any:
    return reserve_list(spec._element_shape, 0, spec._dtype)


def set_flow(array: Any, flow: Any) -> None:
    array._implementation._flow = flow


def array_items(array: Any) -> list[Any]:
    """The live list of an eager TensorArray's items, with None for one that is not written."""
    return array._implementation._tensor_array  # type: ignore[no-any-return]


def array_settings(array: Any) -> tuple[Any, bool, bool, tuple[int | None, ...] | None]:
    """The dtype, `dynamic_size`, `infer_shape` and the element shape."""
    inner = array._implementation
    shape = None if inner.element_shape.rank is None else tuple(inner.element_shape)
    return inner.dtype, bool(inner._dynamic_size), inner._infer_shape, shape


def graph_array(settings: Sequence[Any], flow: Any) -> Any:
    dtype, dynamic_size, infer_shape, shape = settings
    array = tf.TensorArray(dtype, flow=flow, dynamic_size=dynamic_size, infer_shape=infer_shape)
    array._implementation._element_shape = [tf.TensorShape(shape)]
    return array


def refill_array(array: Any, items: list[Any]) -> Any:
    inner = array._implementation
    inner._tensor_array = items
    written = next((item for item in items if item is not None), None)
    if inner._infer_shape and written is not None:
        inner._element_shape = written.shape
    return array


def pop_back(handle: Any, dtype: Any, shape: Any) -> tuple[Any, Any]:
    """The list without its last item, and that item."""
    rest, item = tf.raw_ops.TensorListPopBack(
        input_handle=tf.identity(handle),
        element_shape=list_ops._build_element_shape(shape),
        element_dtype=dtype,
    )
    copy_handle_data(handle, rest)
    item.set_shape(shape)
    return rest, item


NO_MASK = "getattr({0}, '_keras_mask', None) is None"


def mask_of(tensor: Any) -> Any:
    """The mask that Keras has attached to a tensor, or None."""
    return getattr(tensor, "_keras_mask", None)


def set_mask(tensor: Any, mask: Any) -> Any:
    tensor._keras_mask = mask
    return tensor


NO_LOGITS = "not hasattr({0}, '_keras_logits')"


def logits_of(tensor: Any) -> Any:
    """The logits that Keras has attached to a tensor, or None."""
    return getattr(tensor, "_keras_logits", None)


def set_logits(tensor: Any, logits: Any, is_there: Any = True) -> Any:
    if is_there:
        tensor._keras_logits = logits
    return tensor
