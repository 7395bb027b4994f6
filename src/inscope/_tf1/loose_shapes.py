"""Keep a gradient's static shape as vague as that of the tensor it belongs to.

TensorFlow traces the gradient of a While or an If for the static shapes of the gradients that
arrive. Those may hold only for the last trip, or for one branch: a MatMul after a loop that
grows its state, for one, tells the final width. Both functions here are identities whose
gradients take their shapes from a Shape op instead.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._tf1.values import is_real

# The gradient of Slice is a Pad, which has no kernel beyond this rank.
_MAX_PAD_RANK = 6


def leaving(result: Any) -> Any:
    """For a result of a While or an If."""
    if not is_real(result) or result.shape.is_fully_defined():
        return result
    # The graph optimiser carries what later ops imply about a size back into the loop, but not
    # across this op.
    fresh = tf.raw_ops.PlaceholderWithDefault(input=result, shape=result.shape)
    return _with_shape(fresh[...], result.shape)


def entering(start: Any, invariant: Any) -> Any:
    """For a loop's first value, from which a second derivative enters the gradient's loop."""
    if not is_real(start) or invariant.is_fully_defined():
        return start
    if (start.shape.rank or 0) > _MAX_PAD_RANK:
        return start
    size = tf.shape(start)
    return _with_shape(tf.slice(start, tf.zeros_like(size), size), start.shape)


def _with_shape(tensor: Any, shape: Any) -> Any:
    tensor.set_shape(shape)
    return tensor
