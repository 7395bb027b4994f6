"""An op that may fail runs though nothing needs its result, inside a loop or a branch too."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import effects, graphs
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, thread
from inscope._effects.needs import Needs

holders: TraceLocal[set[str]] = TraceLocal(set)
"""The names of the graphs in which an assertion keeps an op that may fail."""


def keep_risk(needs: Needs, op: tf.Operation, is_risk: Callable[[tf.Operation], bool]) -> bool:
    """Has `op` run, and each risk in its graphs. True if what follows would not have seen to that.

    `needs` knows of all that follows.
    """
    is_needed = op in needs.ops
    needs.run([op])
    held = list(_results_that_hide_risks(needs, op, is_risk)) if op.type in graphs.CALLERS else []
    for tensor in held or ([] if is_needed else op.outputs[:1]):
        _hold(needs.graph, tensor)
    if not op.outputs and not graphs.is_stateful(op):
        effects.must_run(op)  # A branch that gives no result.
    return bool(held) or not is_needed


def _results_that_hide_risks(
    needs: Needs, op: tf.Operation, is_risk: Callable[[tf.Operation], bool]
) -> Iterator[tf.Tensor]:
    for tensor in filter(needs.lacks, op.outputs):
        known = len(needs.found)
        sources = needs.sources_of_result(tensor)
        if any(map(is_risk, needs.found[known:])):
            needs.add(sources)
            yield tensor


def _hold(graph: tf.Graph, tensor: tf.Tensor) -> None:
    """Grappler removes an op that only a control edge leads to, but never an assertion."""
    with graphs.at_top_of(graph):
        effects.must_run(tf.raw_ops.Assert(condition=True, data=[tensor]))
    holders.get().add(graph.name)


def _stateful_if_holding(stateful: Callable[..., Any], stock: Callable[..., Any]) -> Any:
    """TensorFlow chooses the op before the assertions are added to its graphs."""

    @functools.wraps(stock)
    def build(*args: Any, **kwargs: Any) -> Any:
        names = (leaf for leaf in tf.nest.flatten((args, kwargs)) if type(leaf) is str)
        is_holding = thread.trace is not None and not holders.get().isdisjoint(names)
        return (stateful if is_holding else stock)(*args, **kwargs)

    return build


PATCHES = [
    Patch(*place, functools.partial(_stateful_if_holding, stateful))
    for place, stateful in effects.STATEFUL_TWINS.items()
]
