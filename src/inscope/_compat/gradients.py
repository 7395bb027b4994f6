"""How TensorFlow differentiates a loop or a branch, and the places to step in."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import backprop_util, imperative_grad
from tensorflow.python.framework import ops
from tensorflow.python.ops import cond_v2, gradients_util, handle_data_util, while_v2

TAPE_GRADIENT = (imperative_grad, "imperative_grad")
LOOP_VARIABLE = (while_v2, "_preprocess_grad")
BODY_GRADIENT = (while_v2, "_grad_fn")
REGISTRY = (type(ops._gradient_registry), "lookup")
ARM_GRADIENT = (cond_v2, "_grad_fn")
ARM_GRADIENT_GRAPH = (cond_v2, "_create_grad_func")


def is_of_gradients(registry: Any) -> bool:
    return registry is ops._gradient_registry


def body_of(op: Any) -> Any:
    """None for an op that is no loop, or that was loaded rather than traced."""
    return getattr(op, "_body_graph", None)


def is_backward(loop: Any) -> bool:
    return isinstance(body_of(loop), while_v2._WhileBodyGradFuncGraph)


def arms_of(op: Any) -> list[Any]:
    """Empty for an op that is no branch, or that was loaded rather than traced."""
    if hasattr(op, "_true_graph"):
        return [op._true_graph, op._false_graph]
    found = (getattr(op, f"_branch_graph_{index}", None) for index in itertools.count())
    return list(itertools.takewhile(bool, found))


def of_inputs(graph: Any, pairs: Sequence[tuple[Any, Any]]) -> list[Any]:
    """The gradients of a graph's inputs, from pairs of an output and its gradient."""
    pairs = [pair for pair in pairs if backprop_util.IsTrainable(pair[0])]
    outputs, given = [output for output, _ in pairs], [gradient for _, gradient in pairs]
    return list(gradients_util._GradientsHelper(outputs, graph.inputs, given, src_graph=graph))


def spec_of_variable(handle: Any) -> Any:
    """Its shape is unknown if `handle` is of anything else."""
    known = handle_data_util.get_resource_handle_data(handle).shape_and_type
    if len(known) != 1:
        return tf.TensorSpec(None)
    return tf.TensorSpec(tf.TensorShape(known[0].shape), tf.as_dtype(known[0].dtype))


def carry(backward_body: Any, captured: Any, next_value: Any) -> None:
    """Makes a loop variable of a tensor that a backward body has captured."""
    backward_body.internal_capture_to_output[ops.tensor_id(captured)] = next_value


def after_last_trip(found: Sequence[Any], backward_body: Any, next_value: Any) -> Any:
    """A variable of the backward loop whose other results, each behind an Identity, are `found`."""
    loop = next(each for each in found if isinstance(each, tf.Tensor)).op.inputs[0].op
    return loop.outputs[[id(each) for each in backward_body.outputs].index(id(next_value))]


def is_from_a_region(error: BaseException) -> bool:
    """Whether `error` arose in the gradient of a loop or a branch, which eager code never has."""
    names = (frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(name in ("_WhileGrad", "_IfGrad", "_CaseGrad") for name in names)
