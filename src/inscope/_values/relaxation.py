"""Which sizes are unknown only because one trace serves many calls or trips."""

from __future__ import annotations

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal

_marked: TraceLocal[dict[int, tf.Tensor]] = TraceLocal(dict)


def mark(tensor: tf.Tensor, surely: bool = True) -> None:
    """Notes a tensor that makes sizes unknown which plain tracing would know."""
    if surely or _marked.get():
        _marked.get()[id(tensor)] = tensor


def is_relaxed(tensor: tf.Tensor) -> bool:
    marked = _marked.get()
    pending, seen = [tensor] if marked else [], set()
    while pending:
        tensor = pending.pop()
        if id(tensor) in marked:
            return True
        if id(tensor) not in seen:
            seen.add(id(tensor))
            pending += graphs.sources_of(tensor)
    return False
