"""The program's own assertions under XLA, which would drop them. Each becomes a check."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal, current
from inscope._values import checks

are_under_xla: TraceLocal[bool] = TraceLocal(bool)


@contextlib.contextmanager
def kept_under_xla() -> Iterator[None]:
    """Surrounds a call of one of the functions in `tf.debugging`."""
    graph = graphs.default_graph()
    first = graphs.op_count(graph)
    yield
    if graphs.in_xla() and not current().is_guest:
        for op in graphs.ops_since(graph, first):
            if (holds := _condition_of(op)) is not None:
                are_under_xla.set(True)
                checks.require(holds, "This assertion fails.")


def _condition_of(op: tf.Operation) -> tf.Tensor | None:
    """An assertion that has data to show stands in a branch on its condition."""
    if op.type == "CheckNumerics":
        return tf.reduce_all(tf.math.is_finite(op.inputs[0]))
    return tf.reshape(op.inputs[0], []) if op.type in ("Assert", "If") else None
