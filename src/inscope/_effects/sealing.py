"""Keeps what an arm assumes of a size from spreading to the rest of the graph.

    if x.shape[0] == 32:
        x = tf.reshape(x, [32, 784])

TensorFlow lowers a branch into the graph round it. Grappler then learns from the reshape that `x`
has 32 rows, wherever it is used, and folds the test to true. A branch that stays one op is opaque.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import execution
from inscope._context import thread

_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
_READ_SIZES = ("Shape", "ShapeN", "Size")


def sealing_branches(lower: Callable[..., None]) -> Callable[..., None]:
    """Steps in where TensorFlow marks an op to be lowered."""

    def lower_unless_sealed(op: tf.Operation, *args: Any, **kwargs: Any) -> None:
        if thread.trace is None or not _must_be_sealed(op):
            lower(op, *args, **kwargs)

    return lower_unless_sealed


def _must_be_sealed(op: tf.Operation) -> bool:
    if op.type not in _BRANCHES or not any(map(_has_open_size, op.inputs)):
        return False
    return _depends_on_size(op.inputs[0]) and _has_one_device()


def _has_open_size(tensor: tf.Tensor) -> bool:
    return tensor.dtype.is_numpy_compatible and not tensor.shape.is_fully_defined()


def _has_one_device() -> bool:
    """The arms of a branch that is one op cannot span devices."""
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
