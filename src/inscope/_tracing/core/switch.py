"""Rewritten code calls the tracing operators while its thread traces, and else Python's own."""

from __future__ import annotations

from typing import Any

from inscope._compat import graphs
from inscope._context import thread
from inscope._effects import saving_operators, undo
from inscope._rewrite import Operators, Rewriter

_PLAIN, _SAVING = Operators(), saving_operators.Saving()


def is_tracing() -> bool:
    """False under `tf.init_scope` too, where code runs once and for real."""
    trace = thread.trace
    if trace is None or trace.suspended or not (stack := graphs.graph_stack()):
        return False
    return not graphs.is_eager() and graphs.is_within(stack[-1], trace.graph)


class _Switch:
    def __getattribute__(self, name: str) -> Any:
        if (trace := thread.trace) is None:
            return getattr(_PLAIN, name)
        stack = graphs.graph_stack()
        is_at_top = stack and stack[-1] is trace.graph and not graphs.is_eager()
        if (is_at_top and not trace.suspended) or is_tracing():
            return getattr(trace.interpreter, name)
        if trace.veil is not None:
            trace.veil.lift()
        return getattr(_SAVING if undo.log.get().sees_real_writes() else _PLAIN, name)


rewriter = Rewriter(_Switch())


is_rewritten = rewriter.is_rewritten
