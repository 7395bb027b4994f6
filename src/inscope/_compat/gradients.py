"""TensorFlow's gradient rule for each op, and its tapes."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import backprop_util, imperative_grad, record, tape
from tensorflow.python.framework import func_graph, ops
from tensorflow.python.ops import (
    custom_gradient,
    default_gradient,
    gradients_util,
    handle_data_util,
    list_ops,
)
from tensorflow.python.ops.parallel_for import control_flow_ops as parallel_for

CREATE_OP = (func_graph.FuncGraph, "_create_op_internal")
TAPE_GRADIENT = (imperative_grad, "imperative_grad")
ORDER_OF_TAPES = (gradients_util, "PossibleTapeGradientTypes")
VECTORIZE = (parallel_for, "_pfor_impl")
PUSH_TAPE = (tf.GradientTape, "_push_tape")
APPLY_CUSTOM = (custom_gradient, "_graph_mode_decorator")
NEW_TAPE = (pywrap_tfe, "TFE_Py_TapeSetNew")
RESUME_TAPE = (pywrap_tfe, "TFE_Py_TapeSetAdd")
STOP_TAPE = (pywrap_tfe, "TFE_Py_TapeSetRemove")
WATCH_TENSOR = (pywrap_tfe, "TFE_Py_TapeWatch")
WATCH_VARIABLE = (pywrap_tfe, "TFE_Py_TapeWatchVariable")
ACCESS_VARIABLE = (pywrap_tfe, "TFE_Py_TapeVariableAccessed")
RECORD_OP = (pywrap_tfe, "TFE_Py_RecordGradient")
RECORD_OTHERS = (
    (pywrap_tfe, "TFE_Py_TapeSetRecordOperation"),
    (pywrap_tfe, "TFE_Py_TapeSetRecordOperationBackprop"),
)
START_ACCUMULATOR = (pywrap_tfe, "TFE_Py_ForwardAccumulatorSetAdd")
STOP_ACCUMULATOR = (pywrap_tfe, "TFE_Py_ForwardAccumulatorSetRemove")

FIRST_ORDER = gradients_util.POSSIBLE_GRADIENT_TYPES_FIRST_ORDER
HIGHER_ORDER = gradients_util.POSSIBLE_GRADIENT_TYPES_HIGHER_ORDER
order_of_tapes = pywrap_tfe.TFE_Py_TapeSetPossibleGradientTypes
is_on_a_tape = pywrap_tfe.TFE_Py_TapeSetShouldRecordBackprop
watch_variable = pywrap_tfe.TFE_Py_TapeWatchVariable
note_accessed = tape.variables_accessed
unrecorded = record.stop_recording
flatten_rows = backprop_util.FlattenNestedIndexedSlices
_ASKING = imperative_grad.imperative_grad.__code__


def inner_tape(owner: tf.GradientTape) -> Any:
    """None once a tape that is not persistent has been asked."""
    return owner._tape


def core_of(wrapper: Any) -> Any:
    """The tape that TensorFlow's C++ functions take, of the one that its Python functions take."""
    return wrapper._tape


def record_op(outputs: list[tf.Tensor], inputs: list[tf.Tensor], backward: Any) -> None:
    """`backward` is given a gradient for each output, and returns one or None for each input."""
    pywrap_tfe.TFE_Py_TapeSetRecordOperationBackprop("InscopeCall", outputs, inputs, backward)


def has_tangents(tensors: list[tf.Tensor]) -> bool:
    """Whether a `ForwardAccumulator` watches any of `tensors`."""
    return bool(pywrap_tfe.TFE_Py_PackJVPs(tensors)[1])


def sources_asked_for() -> Sequence[tf.Tensor]:
    """In a backward function that a tape has called: what the tape was asked to differentiate by.

    It is another list each time that the tape is asked.
    """
    frame: Any = sys._getframe(1)
    while frame is not None and frame.f_code is not _ASKING:
        frame = frame.f_back
    return () if frame is None else frame.f_locals["sources"]


def with_tapes_on(function: Callable[[], Any]) -> Any:
    """Under `tf.init_scope`, which pauses all tapes, calls a function that may make one."""
    pywrap_tfe.TFE_Py_TapeSetRestartOnThread()
    try:
        return function()
    finally:
        pywrap_tfe.TFE_Py_TapeSetStopOnThread()


def twin_of(tensor: tf.Tensor) -> tf.Tensor:
    """An eager tensor of the same memory, which no tape knows."""
    return tensor._copy_nograd(device_name=tensor.device)


def has_own_rule(op: tf.Operation) -> bool:
    """Whether `op` ends a `tf.custom_gradient`."""
    return bool(op.type == "IdentityN" and "_gradient_op_type" in op.node_def.attr)


def recomputed_by(function: Any) -> Any:
    """The function that `tf.recompute_grad` has wrapped in this one, or None."""
    wrappers = custom_gradient.recompute_grad.__code__.co_consts
    if not any(code is getattr(function, "__code__", function) for code in wrappers):
        return None
    return inspect.getclosurevars(function).nonlocals["f"]


def rule_for(op: tf.Operation) -> Callable[..., Any] | None:
    """None for an op that passes no gradient. Eagerly `gradient_override_map` has no effect."""
    if op._gradient_function or has_own_rule(op):
        return ops.get_gradient_function(op)  # type: ignore[no-any-return]
    return ops._gradient_registry.lookup(op.type)  # type: ignore[no-any-return]


@contextlib.contextmanager
def applying_rule(op: tf.Operation, unneeded: tuple[int, ...]) -> Iterator[None]:
    """Names the ops that a rule builds, and tells it which inputs need no gradient."""
    op.skip_input_indices = unneeded
    try:
        with ops.name_scope(f"gradient_tape/{op.name}/"):
            yield
    finally:
        del op.skip_input_indices


def mark_as_pick(result: tf.Tensor) -> tf.Tensor:
    """Notes that a `tf.where` stands for Python's choice of one tensor, and is no op eagerly."""
    if tf.is_symbolic_tensor(result):
        result.op._inscope_picks = True
    return result


def is_pick(op: tf.Operation) -> bool:
    return hasattr(op, "_inscope_picks")


def mark_as_column(stack: tf.Tensor) -> tf.Tensor:
    """Notes that a list leaves the graph as this stack, and is cut into its items again."""
    stack.op._inscope_column = True
    return stack


def is_column(tensor: tf.Tensor) -> bool:
    return hasattr(tensor.op, "_inscope_column")


def may_have_gradient(tensor: tf.Tensor) -> bool:
    dtype = tensor.dtype
    return bool(dtype.is_floating or dtype.is_complex or dtype in (tf.variant, tf.resource))


def takes_zeros(tensor: tf.Tensor) -> bool:
    """Whether a rule is given zeros for this output, where it has no gradient."""
    return bool(
        backprop_util.IsTrainable(tensor) and default_gradient.supports_default_grad(tensor)
    )


def spec_within(handle: tf.Tensor) -> tf.TensorSpec | None:
    """Of the variable behind a resource, or of a list's items. None if that is not known."""
    is_symbolic = tf.is_symbolic_tensor(handle)
    data = handle_data_util.get_resource_handle_data(handle) if is_symbolic else handle._handle_data
    if data is None or len(data.shape_and_type) != 1 or not data.shape_and_type[0].dtype:
        return None
    known = data.shape_and_type[0]
    return tf.TensorSpec(tf.TensorShape(known.shape), tf.as_dtype(known.dtype))


def dtypes_within(listed: tf.Tensor) -> tuple[tf.DType, ...]:
    """The dtype of a list's items; for a list of lists `variant`, and then those of theirs."""
    data = handle_data_util.get_resource_handle_data(listed).shape_and_type
    known = tuple(tf.as_dtype(each.dtype) for each in data if each.dtype)
    return getattr(listed, "_inscope_dtypes", known or (tf.float32,))


def note_dtypes(listed: tf.Tensor, dtypes: tuple[tf.DType, ...]) -> None:
    """TensorFlow's own notes do not go through a list of lists."""
    listed._inscope_dtypes = dtypes


def pop_last(listed: tf.Tensor, dtype: tf.DType, shape: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The rest of a list, and its last item. One that was never set is zeros of `shape`."""
    rest, item = tf.raw_ops.TensorListPopBack(
        input_handle=listed, element_shape=list_ops._build_element_shape(shape), element_dtype=dtype
    )
    return rest, item
