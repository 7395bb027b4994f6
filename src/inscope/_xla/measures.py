"""Shapes of which only some sizes are known. A part that has none of the others is a constant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import xla
from inscope._xla import allowed
from inscope._xla.builder import Builder, known

_UNKNOWN = np.iinfo(np.int32).min
_MOVES = ("StridedSlice", "Slice", "Pack", "Unpack", "ConcatV2")


def refined(
    builder: Builder, node: Any, inputs: Sequence[tf.Tensor], made: Sequence[tf.Tensor]
) -> Sequence[tf.Tensor]:
    """The results of an op, with a constant for each that is known."""
    if node.op in ("Shape", "ShapeN"):
        found = list(map(_sizes_of, inputs))
    elif node.op in _MOVES and any(id(each) in builder.measures for each in inputs):
        found = _moved(builder, node, inputs) or [None] * len(made)
    else:
        return made
    return [_noted(builder, *pair) for pair in zip(made, found, strict=True)]


def _sizes_of(tensor: tf.Tensor) -> Any:
    if tensor.shape.rank is None:
        return None
    return np.array([_UNKNOWN if size is None else size for size in tensor.shape], np.int64)


def _moved(builder: Builder, node: Any, inputs: Sequence[tf.Tensor]) -> list[Any] | None:
    """Runs the op on a marker for each unknown size."""
    data = set(map(id, inputs[allowed.DATA_OF[node.op]]))
    stand_ins = []
    for each in inputs:
        value = builder.measures.get(id(each)) if id(each) in data else None
        if value is None and (value := known(each)) is None:
            return None
        stand_ins.append(builder.constant(value, each.dtype))
    return list(map(known, builder.build(lambda *given: xla.copy_of(node, given), *stand_ins)))


def _noted(builder: Builder, tensor: tf.Tensor, sizes: Any) -> tf.Tensor:
    if sizes is not None and _UNKNOWN not in sizes:
        return builder.constant(sizes, tensor.dtype)
    if sizes is not None:
        builder.measures[id(tensor)] = sizes
    return tensor
