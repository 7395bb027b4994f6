"""An op that may fail runs though its result is dropped, inside a loop or a branch too.

Of a stateless loop or branch, TensorFlow runs only what is needed for the results that are read.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable
from typing import Any

import tensorflow as tf

from inscope._compat import effects, graphs
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, thread

risks: TraceLocal[dict[tf.Graph, set[tf.Operation]]] = TraceLocal(dict)
"""The program's own ops that may fail, in each graph that has been put in order."""
holders: TraceLocal[set[str]] = TraceLocal(set)
"""The names of the graphs in which an assertion keeps such an op."""


def keep(graph: tf.Graph, tensor: tf.Tensor) -> None:
    """Grappler removes an op that only a control edge leads to, but never an assertion."""
    with graphs.at_top_of(graph):
        effects.must_run(tf.raw_ops.Assert(condition=True, data=[tensor]))
    holders.get().add(graph.name)


def results_that_hide_risks(op: tf.Operation, read: Collection[int]) -> list[tf.Tensor]:
    """The unread results of a loop or branch that alone lead to an op which may fail.

    `read` has the ids of the tensors that are read.
    """
    unread = {place for place, tensor in enumerate(op.outputs) if id(tensor) not in read}
    found: set[int] = set()
    for graph in graphs.functions_called_by(op) if unread else ():
        if risks.get().get(graph) and len(graph.outputs) == len(op.outputs):
            found.update(_places_that_hide_risks(graph, unread))
    return [op.outputs[place] for place in sorted(found)]


def _places_that_hide_risks(graph: tf.Graph, unread: set[int]) -> Iterable[int]:
    needed = (tensor.op for place, tensor in enumerate(graph.outputs) if place not in unread)
    running = _sources_of([*needed, *filter(graphs.is_stateful, graph.get_operations())], set())
    for place in sorted(unread):
        more = _sources_of([graph.outputs[place].op], running)
        if not more.isdisjoint(risks.get()[graph]):
            running |= more
            yield place


def _sources_of(pending: list[tf.Operation], known: set[tf.Operation]) -> set[tf.Operation]:
    found: set[tf.Operation] = set()
    while pending:
        if (op := pending.pop()) not in found and op not in known:
            found.add(op)
            pending += (tensor.op for tensor in op.inputs)
    return found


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
