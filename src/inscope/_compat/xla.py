"""Building graphs for XLA: its own ops, a loop, and folding constants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.framework import func_graph, tensor_util
from tensorflow.python.ops import control_flow_util_v2

MUST_COMPILE = "_XlaMustCompile"
COMPILED = {MUST_COMPILE: True, "_noinline": True}
"""The attributes of a function that XLA compiles."""


def graph_within(outer: Any, name: str) -> Any:
    """Its ops may use the tensors of `outer`, and of the graphs around that."""
    with outer.as_default():
        return func_graph.FuncGraph(control_flow_util_v2.unique_fn_name("", name))


def copy_of(node: Any, inputs: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Builds the op of a `NodeDef` in the default graph, without TensorFlow's notes on it."""
    attributes = {name: value for name, value in node.attr.items() if not name.startswith("_")}
    graph = tf.compat.v1.get_default_graph()
    return list(graph.create_op(node.op, list(inputs), attrs=attributes).outputs)


def evaluated(tensor: tf.Tensor) -> np.ndarray[Any, Any] | None:
    """None if its value depends on an input of the graph."""
    value = tensor_util.try_evaluate_constant(tensor)
    return None if value is None else np.asarray(value)


def _corner(stack: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    return tf.stack([index, *[tf.constant(0, index.dtype)] * (stack.shape.rank - 1)])


def row_of(stack: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """XLA alone runs this, and it clamps the index."""
    shape = stack.shape[1:].as_list()
    size = tf.constant([1, *shape], index.dtype)
    return tf.reshape(gen_xla_ops.xla_dynamic_slice(stack, _corner(stack, index), size), shape)


def with_row(stack: tf.Tensor, index: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    """XLA alone runs this, in place, and it clamps the index."""
    return gen_xla_ops.xla_dynamic_update_slice(stack, row[None], _corner(stack, index))


def loop(condition: Any, body: Any, firsts: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """A loop of two finished graphs, in the default graph."""
    return list(
        tf.raw_ops.StatelessWhile(
            input=list(firsts),
            cond=control_flow_util_v2.create_new_tf_function(condition),
            body=control_flow_util_v2.create_new_tf_function(body),
            output_shapes=[tensor.shape for tensor in body.inputs],
        )
    )
