"""Keeps what an arm or a loop's body assumes of a size from spreading to the rest of the graph.

    if x.shape[0] == 32:
        x = tf.reshape(x, [32, 784])

TensorFlow lowers a branch into the graph round it. Grappler then learns from the reshape that `x`
has 32 rows, wherever it is used, and folds the test to true. A branch that stays one op is opaque.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import execution, graphs
from inscope._context import thread

_READ_SIZES = ("Shape", "ShapeN", "Size")
_MATCH_SIZES = ("Reshape", "EnsureShape", "ConcatV2", "Pack", "AddN", "Select")


def sealing_regions(lower: Callable[..., None]) -> Callable[..., None]:
    """Steps in where TensorFlow marks an op to be lowered."""

    def lower_unless_sealed(op: tf.Operation, *args: Any, **kwargs: Any) -> None:
        if thread.trace is None or not _must_be_sealed(op):
            lower(op, *args, **kwargs)

    return lower_unless_sealed


def _must_be_sealed(op: tf.Operation) -> bool:
    """An arm behind a test of a size may need that size in any way. Others are searched."""
    if not any(map(_has_open_size, op.inputs)):
        return False
    is_guarded = op.type in graphs.BRANCHES and _depends_on_size(op.inputs[0])
    inner = (graph.get_operations() for graph in graphs.functions_called_by(op) if graph)
    may_spread = is_guarded or any(map(_states_a_size, itertools.chain.from_iterable(inner)))
    return may_spread and _has_one_device()


def _states_a_size(op: tf.Operation) -> bool:
    """Whether it gives a known shape for a tensor of which that leaves one size to infer."""
    if op.type not in _MATCH_SIZES or not op.outputs[0].shape.is_fully_defined():
        return False
    return any(t.shape.rank and t.shape.as_list().count(None) == 1 for t in op.inputs)


def _has_open_size(tensor: tf.Tensor) -> bool:
    return tensor.dtype.is_numpy_compatible and not tensor.shape.is_fully_defined()


def _has_one_device() -> bool:
    """A branch or a loop that is one op cannot span devices."""
    return execution.strategy_scope() is None and len(tf.config.list_logical_devices()) == 1


def _depends_on_size(condition: tf.Tensor) -> bool:
    """Whether integers and truth values lead back from it to a size."""
    pending, seen = [condition], set()
    while pending:
        tensor = pending.pop()
        if id(tensor) in seen or not (tensor.dtype.is_integer or tensor.dtype.is_bool):
            continue
        seen.add(id(tensor))
        if tensor.op.type in _READ_SIZES:
            return True
        pending += tensor.op.inputs or _captured_as(tensor)
    return False


def _captured_as(tensor: tf.Tensor) -> list[tf.Tensor]:
    captures = tensor.graph.captures if tensor.op.type == "Placeholder" else ()
    return [outer for outer, inner in captures if inner is tensor and tf.is_symbolic_tensor(outer)]
