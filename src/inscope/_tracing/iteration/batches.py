"""The elements that an entry takes from `tf.data` iterators, before its graph runs.

    def step(self):
        x = next(self.batches)
        self.seen += 1
        tf.debugging.assert_all_finite(x, "bad batch")

A step of an iterator in the graph is an effect for good, after which a failure cannot give way to
an eager call. An element that the entry took can be put back, for that call to take again.
"""

from __future__ import annotations

import dataclasses
import functools
import threading
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import elements, execution, graphs
from inscope._context import MISSING, Node, TraceLocal, current
from inscope._effects import traits
from inscope._effects.traits import Trait
from inscope._tracing.libraries import crossing, draws


class Taker:
    """Takes the elements of one entry's calls."""

    def __init__(self) -> None:
        self.are_dense: list[bool] = []
        """For each iterator, whether its elements hold only plain tensors."""
        self._latest = threading.local()

    def take(self, *iterators: Any) -> list[Any] | tf.errors.OpError:
        """The tensors of each one's next element. An error is put back, with what came before."""
        taken = self._latest.taken = []
        try:
            for iterator, is_dense in zip(iterators, self.are_dense, strict=True):
                taken.append((iterator, elements.take(iterator, is_dense)))
        except tf.errors.OpError as error:
            elements.put_back(iterator, functools.partial(_throw, error))
            self.rewind()
            return error
        return [tensor for _, tensors in taken for tensor in tensors]

    def rewind(self) -> None:
        """Puts back the elements of this thread's call, which is to be made again."""
        while self._latest.taken:
            iterator, tensors = self._latest.taken.pop()
            give = functools.partial(elements.from_tensors, iterator.element_spec, tensors)
            elements.put_back(iterator, give)

    def forget(self) -> None:
        self._latest.taken = []


def _throw(error: Exception) -> NoReturn:
    raise error


@dataclasses.dataclass
class Plan:
    taker: Taker = dataclasses.field(default_factory=Taker)
    iterators: list[Node] = dataclasses.field(default_factory=list)
    tensors: list[Node] = dataclasses.field(default_factory=list)
    """The graph's inputs, in the order that `take` gives them."""


plan: TraceLocal[Plan] = TraceLocal(Plan)


def by_entry(iterator: Any) -> Any:
    """The iterator's next element as inputs of the graph, or MISSING if the graph must take it."""
    node = current().node_of(iterator)
    if node is None or type(node.example) is not elements.Iterator or not _is_in_turn():
        return MISSING
    specs = tf.nest.flatten(iterator.element_spec, expand_composites=True)
    if not all(type(spec) is tf.TensorSpec and spec.dtype.is_numpy_compatible for spec in specs):
        return MISSING
    plan.get().taker.are_dense.append(specs == tf.nest.flatten(iterator.element_spec))
    plan.get().iterators.append(node)
    tensors = [_input(spec) for spec in specs]
    return crossing.absorb(crossing.run(elements.from_tensors, iterator.element_spec, tensors))


def _is_in_turn() -> bool:
    """Whether every call gets here, with nothing done that the element could depend on."""
    trace = current()
    is_at_top = graphs.default_graph() is trace.graph and len(trace.journal.regions) == 1
    if trace.is_guest or not is_at_top or graphs.in_xla() or draws.steps.get():
        return False
    return not any(
        traits.of_op(op) & (Trait.FAILS | Trait.ACTS) for op in trace.graph.get_operations()
    )


def _input(spec: tf.TensorSpec) -> tf.Tensor:
    nodes, example = plan.get().tensors, execution.to_eager([], spec.dtype)
    nodes.append(Node("", (), example, "batch", f"batch{len(nodes)}", 0))
    return current().feed(nodes[-1], spec.shape)
