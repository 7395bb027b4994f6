"""What a tape has seen of the graph that is being built.

TensorFlow's tape keeps that to itself, so the same notes are taken here.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

import tensorflow as tf

from inscope._gradients.paths import Paths


@dataclasses.dataclass(eq=False)
class TapeLog:
    watches_variables: bool
    is_of_the_graph: bool = True
    """False once the tape has been told of an op that the graph does not have."""
    started_in: tf.Graph | None = None
    was_cut_short: bool = False
    """Whether it last stopped in another graph than it started in."""
    _watched: dict[int, tf.Tensor] = dataclasses.field(default_factory=dict)
    _recorded: set[tf.Operation] = dataclasses.field(default_factory=set)

    _named: set[int] = dataclasses.field(default_factory=set)

    def watch(self, tensor: tf.Tensor) -> None:
        self._watched[id(tensor)] = tensor
        self._named.add(id(tensor))

    def access(self, handle: tf.Tensor) -> None:
        if self.watches_variables:
            self._watched[id(handle)] = handle

    def was_asked_to_watch(self, handle: tf.Tensor) -> bool:
        return id(handle) in self._named

    def has_recorded(self, op: tf.Operation) -> bool:
        return op in self._recorded

    def record(self, inputs: Iterable[tf.Tensor], outputs: Iterable[tf.Tensor]) -> None:
        if any(map(self.knows, inputs)):
            self._recorded.update(t.op for t in outputs if tf.is_symbolic_tensor(t))

    def knows(self, tensor: tf.Tensor) -> bool:
        """A region counts with all its outputs, those too that a gradient has given it since."""
        is_made = tf.is_symbolic_tensor(tensor) and tensor.op in self._recorded
        return is_made or id(tensor) in self._watched

    def paths(self, targets: Sequence[tf.Tensor], sources: Sequence[tf.Tensor]) -> Paths:
        return Paths(targets, filter(self.knows, sources), self.has_recorded)
