"""The logits that Keras notes on the result of a softmax or a sigmoid, and that its losses use.

Without them a loss is clipped: 16.1 in place of 30, and with no gradient.
"""

from __future__ import annotations

from typing import NamedTuple

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._context import TraceLocal


class Note(NamedTuple):
    logits: tf.Tensor
    is_there: tf.Tensor | None = None
    """A bool, if the note was made on some paths only."""


_uncertain: TraceLocal[dict[int, tuple[tf.Tensor, Note]]] = TraceLocal(dict)


def note_on(tensor: tf.Tensor) -> Note | None:
    logits = tensors.logits_of(tensor)
    if logits is None:
        return uncertain_note_on(tensor)
    if not isinstance(logits, tf.Tensor) or logits.dtype != tensor.dtype:
        return None
    is_lost = tf.is_symbolic_tensor(logits) and not (
        tf.is_symbolic_tensor(tensor) and graphs.is_visible(logits, tensor.graph)
    )
    return None if is_lost else Note(logits)


def uncertain_note_on(tensor: tf.Tensor) -> Note | None:
    found = _uncertain.get().get(id(tensor))
    return found[1] if found else None


def attach(tensor: tf.Tensor, note: Note) -> tf.Tensor:
    if note.is_there is None:
        return tensors.set_logits(tensor, note.logits)
    _uncertain.get()[id(tensor)] = tensor, note
    return tensor
