"""What the entry does for a call's random ops, after its guards and before its graph.

That is a list of nodes like any other, but for having effects: one takes seeds, one runs an op
eagerly, one sets the global seed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import randomness
from inscope._compat.execution import to_eager
from inscope._context import Node, TraceLocal, current
from inscope._tracing.core.registers import Register
from inscope._tracing.regions import loops
from inscope._values import scalars, seeds
from inscope._values.standins import Dynamic

SEEDS_FOR_LOOPS = 16_384
"""How many seeds a call takes if a tensor loop draws, until one has needed more."""
_NEXT_ROUND = (2**44, 0)
"""Added to a counter when the seeds are used a second time. No op draws that many numbers."""

steps: TraceLocal[list[Node]] = TraceLocal(list)
streams: TraceLocal[dict[bool, Stream]] = TraceLocal(dict)
"""By whether they are of the spare queue."""


def step(template: str, *operands: Any, example: Any = None) -> Node:
    node = Node(template, operands, example, "seeds", f"draw{len(steps.get())}", 0)
    steps.get().append(node)
    return node


@dataclasses.dataclass(eq=False)
class Demand:
    """How many seeds an entry takes on each call."""

    is_spare: bool
    count: int = 0
    unscrambles: bool = False
    _latest: threading.local = dataclasses.field(default_factory=threading.local)

    def take(self) -> seeds.Lease:
        lease = self._latest.lease = seeds.queue(self.is_spare).take(self.count, self.unscrambles)
        return lease

    def rewind(self) -> None:
        """Gives back all the seeds of this thread's call, which is to run eagerly instead."""
        self._latest.lease.keep(0)

    def keep(self, lease: seeds.Lease, used: int) -> None:
        if used > self.count:
            self.count = 2 * used
        lease.keep(used)


class Stream:
    """The seeds of one call, in the graph. How many are used is carried like any number."""

    def __init__(self, is_spare: bool) -> None:
        self.demand = Demand(is_spare)
        self.lease = step("{0}()", self.demand.take)
        self.used = Register.beside(self, 0)
        self._is_unbounded = False
        self._inputs: dict[str, tf.Tensor] = {}

    @staticmethod
    def of(is_spare: bool) -> Stream:
        if is_spare not in streams.get():
            streams.get()[is_spare] = Stream(is_spare)
        return streams.get()[is_spare]

    def advance(self) -> Any:
        """Uses up a seed, and gives its place."""
        place = self.used.get()
        self.used.put(place + 1 if type(place) is int else Dynamic(place.tensor + 1, int))
        self.demand.count += 1
        if loops.enclosing.get():
            self._is_unbounded, self.demand.count = True, max(self.demand.count, SEEDS_FOR_LOOPS)
        return place

    def key(self) -> tf.Tensor:
        return self._input("{0}.queue.key", np.uint64, [1])

    def row(self, place: Any, is_scrambled: bool) -> tf.Tensor:
        """The counter for the seed at `place`, or else what an op scrambles into that."""
        self.demand.unscrambles |= is_scrambled
        table = self._input(f"{{0}}.table({is_scrambled})", np.int64, [None, 2])
        index = scalars.exact_tensor(place, int)
        if type(place) is int or not self._is_unbounded:
            return tf.gather(table, index)
        size = tf.shape(table, tf.int64)[0]
        return tf.gather(table, index % size) + index // size * _NEXT_ROUND

    def seeding(self, place: Any, is_scrambled: bool, salt: Any = None) -> dict[str, Any]:
        """The arguments that make a stateless op draw with the seed at `place`."""
        row = self.row(place, is_scrambled)
        if salt is not None:
            row += salt % randomness.SEED_LIMIT * tf.constant([0, 2**31], tf.int64)
        return {"seed": row} if is_scrambled else self._with_key(row)

    def starting(self, seed: tf.Tensor) -> dict[str, Any]:
        """The same for the first draw of an op with a seed of its own, if it does not scramble."""
        return self._with_key(seed * tf.constant([0, 1], tf.int64))

    def _with_key(self, row: tf.Tensor) -> dict[str, Any]:
        return {"key": self.key(), "counter": tf.cast(row, tf.uint64), "alg": randomness.PHILOX}

    def pair(self, place: Any) -> tuple[tf.Tensor, tf.Tensor]:
        """The two seeds that an eager op gets."""
        return tf.cast(self.key()[0], tf.int64), self.row(place, False)[1]

    def _input(self, template: str, dtype: type, shape: list[int | None]) -> tf.Tensor:
        if template not in self._inputs:
            node = step(template, self.lease, example=to_eager(np.zeros(0, dtype), None))
            self._inputs[template] = current().feed(node, shape)
        return self._inputs[template]


@contextlib.contextmanager
def undone_on_error() -> Iterator[None]:
    """For a call that will be tried again with other arguments, and must draw only once."""
    before = {stream: stream.used.get() for stream in streams.get().values()}
    known = len(steps.get())
    try:
        yield
    except Exception:
        for stream in streams.get().values():
            stream.used.put(before.get(stream, 0))
        for node in steps.get()[known:]:
            if node.lifted is not None:
                node.template, node.operands = "{0}", node.lifted
        raise
