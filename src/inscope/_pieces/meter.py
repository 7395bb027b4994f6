"""Counts the ops that the program runs, so that nothing is decided by the clock.

An op is counted as the eager tensors that it makes. TensorFlow numbers those already, so counting
needs no patch and costs an op nothing. The counts only steer what is compiled, never a result, and
so threads share them without a lock.
"""

from __future__ import annotations

from inscope._compat.counting import next_tensor_id

Reading = tuple[int, int, int, int]
"""Ops run eagerly, ops that pieces stood for, calls of pieces, and ops that need no tracing."""


class Meter:
    __slots__ = ("_calls", "_in_graphs", "_not_ops", "_repeated")

    def __init__(self) -> None:
        self._not_ops = self._in_graphs = self._calls = self._repeated = 0

    def read(self) -> Reading:
        self._not_ops += 1
        return next_tensor_id() - self._not_ops, self._in_graphs, self._calls, self._repeated

    def disregard(self, since: int) -> None:
        """The tensors made after `next_tensor_id` gave `since` were ours, or a graph's results."""
        self._not_ops += next_tensor_id() - since + 1

    def count_piece(self, ops: int, size: int) -> None:
        self._in_graphs += ops
        self._repeated += ops - size
        self._calls += 1

    def count_repeats(self, ops: int) -> None:
        """A tensor loop is traced once, however many trips it makes."""
        self._repeated += ops


meter = Meter()
