"""A graph that serves one call is not optimised, which would take longer than it saves."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import execution, functions, graphs, unoptimised
from inscope._dispatch import differentiable, executors


def runner_for(function: Any, options: functions.Options, note: executors.Note) -> execution.Runner:
    is_plain = options.is_ordinary and execution.strategy_scope() is None
    if not is_plain or len(tf.config.list_logical_devices()) > 1 or _may_loop(function.graph):
        return executors.runner_for(function, options, note)
    return differentiable.runner_for(function, options, _unoptimised)


def _unoptimised(function: Any, _: functions.Options) -> execution.Runner:
    return execution.Runner(function, unoptimised.Direct.of(function).run)


def _may_loop(graph: tf.Graph | None) -> bool:
    """A loop can pay for the passes in one run. A graph that cannot be seen may hold one."""
    return graph is None or any(
        op.type in graphs.LOOPS or any(map(_may_loop, graphs.functions_called_by(op)))
        for op in graph.get_operations()
    )
