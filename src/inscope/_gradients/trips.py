"""What can be told of a loop's trips from its graph, which spares the backward loop its flags."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import regions
from inscope._gradients.flags import ALWAYS, Flag
from inscope._gradients.paths import index_of, past_identities

_FOLDED: dict[str, Callable[..., Any]] = {
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Maximum": max,
    "Minimum": min,
    "LogicalAnd": np.logical_and,
    "LogicalNot": np.logical_not,
    "Squeeze": np.squeeze,
}


def is_invariant(body: tf.Graph, index: int) -> bool:
    return past_identities(body.outputs[index]) is body.inputs[index]


def when_run(loop: tf.Operation) -> Flag:
    """When the loop makes a trip at all."""
    condition = regions.condition_of(loop)
    first = {id(inner): outer for inner, outer in zip(condition.inputs, loop.inputs, strict=True)}
    return ALWAYS if _scalar(condition.outputs[0], first) else Flag.of(loop.outputs[0] > 0)


def _scalar(tensor: tf.Tensor, given: dict[int, tf.Tensor]) -> Any:
    """The value of a scalar, or None if it is not known before the graph runs."""
    tensor = past_identities(tensor)
    if tensor.shape.rank != 0 or not (tensor.dtype.is_integer or tensor.dtype.is_bool):
        return None
    if not tf.is_symbolic_tensor(tensor) or tensor.op.type == "Const":
        return tf.get_static_value(tensor)
    op = tensor.op
    if op.type == "Placeholder":
        captured = (outer for outer, inner in op.graph.captures if inner is tensor)
        outer = given[id(tensor)] if id(tensor) in given else next(captured, None)
        return None if outer is None else _scalar(outer, given)
    if op.type == "StridedSlice":
        return _size(op)
    if op.type != "Cast" and op.type not in _FOLDED:
        return None
    operands = [_scalar(each, given) for each in op.inputs]
    if any(operand is None for operand in operands):
        return None
    return tensor.dtype.as_numpy_dtype(_FOLDED.get(op.type, np.asarray)(*operands))


def _size(op: tf.Operation) -> int | None:
    """The value of `tf.shape(x)[axis]`, where that one size is known."""
    shape, axis = op.inputs[0].op, tf.get_static_value(op.inputs[1])
    if shape.type != "Shape" or axis is None or shape.inputs[0].shape.rank is None:
        return None
    return shape.inputs[0].shape[int(axis[0])]  # type: ignore[no-any-return]


def writes_of(body: tf.Graph, index: int) -> list[tf.Operation]:
    """The `TensorListSetItem` ops that lead from a list to its next value, if nothing else does."""
    writes, tensor = [], past_identities(body.outputs[index])
    while tensor.op.type == "TensorListSetItem":
        writes.append(tensor.op)
        tensor = past_identities(tensor.op.inputs[0])
    return writes if tensor is body.inputs[index] else []


def never_overwrite(writes: list[tf.Operation]) -> bool:
    """Whether these writes go to another place each, on every trip."""
    starts, offsets = zip(*(_as_sum(write.inputs[1]) for write in writes), strict=True)
    body = writes[0].graph
    counter = index_of(starts[0], body.inputs)
    if counter is None or any(start is not starts[0] for start in starts):
        return False
    start, step = _as_sum(body.outputs[counter])
    are_apart = len(set(offsets)) == len(offsets) and max(offsets) - min(offsets) < abs(step)
    return start is starts[0] and are_apart


def always_overwrites(write: tf.Operation) -> bool:
    """Whether this write goes to one place on every trip."""
    start, body = past_identities(write.inputs[1]), write.graph
    index = index_of(start, body.inputs)
    return start.op.type == "Const" if index is None else is_invariant(body, index)


def _as_sum(tensor: tf.Tensor) -> tuple[tf.Tensor, int]:
    """`tensor` as another one plus a constant."""
    tensor = past_identities(tensor)
    op = tensor.op
    if op.type == "Cast" and {op.inputs[0].dtype, tensor.dtype} <= {tf.int32, tf.int64}:
        return _as_sum(op.inputs[0])
    if op.type in ("AddV2", "Sub") and (added := _scalar(op.inputs[1], {})) is not None:
        start, offset = _as_sum(op.inputs[0])
        return start, offset + int(added) * (1 if op.type == "AddV2" else -1)
    return tensor, 0
