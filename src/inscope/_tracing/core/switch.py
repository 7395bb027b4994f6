"""Rewritten code calls the tracing operators while its thread traces, and else Python's own."""

from __future__ import annotations

from typing import Any

from inscope._compat import graphs
from inscope._compat.execution import is_eager
from inscope._context import current, thread
from inscope._effects import saving_operators, undo
from inscope._rewrite import Operators, Rewriter

_PLAIN, _SAVING = Operators(), saving_operators.Saving()


def is_tracing() -> bool:
    """False under `tf.init_scope` too, where code runs once and for real."""
    trace = thread.trace
    if trace is None or trace.suspended or is_eager():
        return False
    return graphs.is_within(graphs.default_graph(), trace.graph)


class _Switch:
    def __getattribute__(self, name: str) -> Any:
        if is_tracing():
            return getattr(current().interpreter, name)
        if thread.trace is not None and thread.trace.veil is not None:
            thread.trace.veil.lift()
        is_saved = thread.trace is not None and undo.log.get().sees_real_writes()
        return getattr(_SAVING if is_saved else _PLAIN, name)


rewriter = Rewriter(_Switch())


is_rewritten = rewriter.is_rewritten
