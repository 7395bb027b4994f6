"""Eager tensors, composites and TensorArrays from outside become inputs of the graph."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._compat.execution import EagerTensor
from inscope._context import Node, TraceLocal, current
from inscope._tracing.core import retries
from inscope._tracing.reads import boxes, composites, lifting, variable_inputs
from inscope._values import scalars
from inscope._values.forms import common_spec
from inscope._values.standins import pin

_SHAPES_BEFORE_RELAXING = 3
_ARGUMENT_SHAPES_BEFORE_RELAXING = 5
"""Full and last batches of training and validation each keep a graph of their own."""
_MOST_SIZES = 16
watched: TraceLocal[set[int]] = TraceLocal(set)
"""The ids of the tensors that a tape inside the function watches."""


def lift(node: Node) -> Any:
    """What stands for the node's value in the graph, or None if it is no kind of tensor."""
    value = node.example
    if type(value) is EagerTensor:
        return None if value.dtype == tf.resource else _tensor(node)
    if not (tensors.is_array(value) or tensors.is_composite(value)):
        return variable_inputs.lift(node)
    with graphs.at_top_of(current().graph):
        return boxes.of_tensor_array(node) if tensors.is_array(value) else _composite(node)


def _tensor(node: Node) -> Any:
    trace, example = current(), node.example
    if trace.memory.merges_inputs:
        for other, tensor in trace.inputs.items():
            if other.example is example:
                trace.paths.guard("{0} is {1}", node, other, label=f"{node.label} is {other.label}")
                return tensor
    lifting.guard_type(node)
    scalars.guard_dtype(node)
    may_be_shape = _may_be_a_shape(node)
    if may_be_shape and trace.memory.fixes_shapes:
        pin(value_of(node))
        with graphs.at_top_of(trace.graph):
            return tf.constant(example.numpy())
    spec = _spec_for(node, tf.TensorSpec(example.shape, example.dtype))
    scalars.guard_shape(node, spec.shape)
    tensor = trace.feed(node, spec.shape)
    if may_be_shape:
        retries.may_feed_shapes.set(True)
    if tensors.logits_of(example) is not None:
        noted = trace.paths.call(tensors.logits_of, node, label=f"the logits of {node.label}")
        noted.is_argument, noted.spec = node.is_argument, node.spec
        tensors.set_logits(tensor, lifting.lift(noted))
    if tensors.mask_of(example) is not None:
        tensors.set_mask(
            tensor, lifting.lift(trace.paths.call(tensors.mask_of, node, label="a mask"))
        )
    return tensor


def _may_be_a_shape(node: Node) -> bool:
    """Eagerly, and under `tf.function`, the value of such a tensor makes static shapes known."""
    tensor = node.example
    is_small = tensor.shape.num_elements() <= _MOST_SIZES
    return not node.is_argument and tensor.dtype.is_integer and is_small


def value_of(node: Node) -> Node:
    return current().paths.call(EagerTensor.numpy, node, label=node.label)


def _spec_for(node: Node, actual: Any) -> Any:
    """The declared spec; else the actual one, relaxed where the path has held other shapes."""
    trace = current()
    if isinstance(node.spec, tf.TypeSpec):
        return _declared(node.spec, actual)
    is_unasked = node.is_argument and not trace.memory.relaxes_arguments
    # XLA compiles again for each shape anyway, and needs some sizes to be constants.
    if trace.memory.exact or (is_unasked and (trace.memory.fixes_arguments or graphs.in_xla())):
        return actual
    enough = _ARGUMENT_SHAPES_BEFORE_RELAXING if is_unasked else _SHAPES_BEFORE_RELAXING
    enough = 2 if node.is_argument and not is_unasked else enough
    seen = trace.memory.history.values(("spec", node.key), actual, enough)
    alike = [spec for spec in seen if _is_alike(spec, actual)]
    if len(alike) < enough:
        return actual
    trace.is_approximate = True
    if is_unasked:
        retries.loosens_arguments.set(True)
    return functools.reduce(lambda a, b: common_spec(a, b) or a, alike, actual)


def _declared(spec: tf.TypeSpec, actual: tf.TypeSpec) -> tf.TypeSpec:
    """A signature's open sizes are closed if the program has failed without them."""
    if type(spec) is not tf.TensorSpec or spec.shape.is_fully_defined():
        return spec
    retries.may_feed_shapes.set(True)
    return actual if current().memory.fixes_shapes else spec


def _is_alike(spec: tf.TypeSpec, actual: Any) -> bool:
    """A rank is never relaxed, since programs and libraries take it to be known."""
    if common_spec(spec, actual) is None:
        return False
    return type(spec) is not tf.TensorSpec or spec.shape.rank == actual.shape.rank


def _composite(node: Node) -> Any:
    trace = current()
    try:
        actual, examples = tensors.spec_of(node.example), tensors.components(node.example)
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return None
    if not all(type(example) is EagerTensor for example in examples):
        return None
    spec = _spec_for(node, actual)
    lifting.guard_type(node)
    label = f"the spec of {node.label}"
    unpack = composites.Unpacker(spec).components
    listed = trace.paths.node("{0}({1})", unpack, node, example=examples, label=label)
    trace.paths.guard("{0} is not None", listed, label=label, on_quantity=True)
    leaves = []
    for index, part in enumerate(tensors.component_specs(spec)):
        item = trace.paths.node(
            "{0}[{1}]", listed, index, example=examples[index], label=node.label
        )
        leaves.append(trace.feed(item, part.shape))
    return tensors.from_components(spec, leaves)
