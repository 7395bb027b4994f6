"""Keep a tensor of the wrong rank from the original's convolutions and pools.

On TensorFlow 2.15 their oneDNN kernels abort the process on one. Shape inference cannot prevent
that: it loses a rank where branches meet, and objects to arms that never run.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from inscope._tf1 import ops
from inscope._tf1.damage import one_line
from inscope._tf1.graph import Node

GUARD = "EnsureShape"


def add_guards(graph_def: Any) -> None:
    """Make a wrong rank an ordinary error of the run."""
    for proto in list(graph_def.node):
        node = Node(proto.name, proto.op, attrs=proto.attr)
        for position in _inputs_with_a_stride_per_axis(node):
            name = f"{node.name}/rank_of_input_{position}"
            guard = graph_def.node.add(name=name, op=GUARD, input=[proto.input[position]])
            guard.attr["T"].CopyFrom(ops.attr(node, "T"))
            shape = tf.TensorShape([None] * len(ops.attr(node, "strides").list.i))
            guard.attr["shape"].shape.CopyFrom(shape.as_proto())
            proto.input[position] = name


def _inputs_with_a_stride_per_axis(node: Node) -> list[int]:
    definition = ops.op_def(node.op)
    if definition is None or not {"strides", "data_format"} <= {a.name for a in definition.attr}:
        return []
    return [index for index, each in enumerate(definition.input_arg) if each.type_attr == "T"]


def objection(graph: tf.Graph, ranks: Mapping[str, int]) -> str | None:
    """What shape inference has against feeds of these ranks, which says more than a guard does."""
    with tf.Graph().as_default():
        inputs = {
            feed: tf.compat.v1.placeholder(graph.get_tensor_by_name(feed).dtype, [None] * rank)
            for feed, rank in ranks.items()
        }
        try:
            tf.import_graph_def(graph.as_graph_def(), inputs, name="")
        except ValueError as error:
            return one_line(error)
    return None
