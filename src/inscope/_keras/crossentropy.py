"""A cross-entropy works from logits where it does so eagerly, and nowhere else."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import tensors
from inscope._tracing.core import switch
from inscope._values import logits, parts


def finding_logits(epsilon: Callable[[], float], pads: bool, stock: Callable[..., Any]) -> Any:
    """`pads` is whether this Keras adds epsilon to a probability that it has clipped."""

    def find(output: Any, from_logits: Any, op_type: str, *rest: Any) -> Any:
        if not (switch.is_tracing() and parts.is_symbolic(output)):
            return stock(output, from_logits, op_type, *rest)
        if (note := logits.uncertain_note_on(output)) is not None:
            if not from_logits:
                output = _clipped_logits(output, op_type, epsilon(), pads)
            return tf.where(note.is_there, note.logits, output), True
        if tensors.logits_of(output) is None:
            # Only in a graph would Keras go back to the input of a plain `tf.nn.softmax`.
            output = tf.identity(output)
        return stock(output, from_logits, op_type, *rest)

    return find


def _clipped_logits(output: tf.Tensor, op_type: str, epsilon: float, pads: bool) -> tf.Tensor:
    """The logits whose loss is that of the clipped probabilities."""
    if op_type == "Softmax":
        output = output / tf.reduce_sum(output, -1, keepdims=True)
        return tf.math.log(tf.clip_by_value(output, epsilon, 1 - epsilon))
    clipped, pad = tf.clip_by_value(output, epsilon, 1 - epsilon), epsilon if pads else 0
    return tf.math.log(clipped + pad) - tf.math.log(1 - clipped + pad)
