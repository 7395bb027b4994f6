"""Rewritten code calls the tracing operators while its thread traces, and else Python's own."""

from __future__ import annotations

from typing import Any

from inscope._compat import graphs
from inscope._compat.execution import is_eager
from inscope._context import current, thread
from inscope._rewrite import Operators, Rewriter

_PLAIN = Operators()


def is_tracing() -> bool:
    """False under `tf.init_scope` too, where code runs once and for real."""
    trace = thread.trace
    if trace is None or trace.suspended or is_eager():
        return False
    return graphs.is_within(graphs.default_graph(), trace.graph)


class _Switch:
    def __getattribute__(self, name: str) -> Any:
        return getattr(current().interpreter if is_tracing() else _PLAIN, name)


rewriter = Rewriter(_Switch())


is_rewritten = rewriter.is_rewritten
