"""A variable that a loop's first trip makes from random numbers, which are so drawn only once."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs, randomness, rewiring
from inscope._context import TraceLocal, current
from inscope._tracing.libraries.draws import Stream
from inscope._tracing.regions import loops, variables
from inscope._values import seeds


@dataclasses.dataclass(frozen=True)
class _Draw:
    stream: Stream
    place: Any
    own: Any
    order: int


_draws: TraceLocal[dict[int, tuple[tf.Tensor, _Draw]]] = TraceLocal(dict)
"""The draws in loops, by the id of the tensor that holds their counter or their seed."""


def note(seeding: dict[str, Any], stream: Stream, place: Any, own: Any) -> None:
    if loops.enclosing.get():
        row = seeding.get("seed", seeding.get("counter"))
        _draws.get()[id(row)] = row, _Draw(stream, place, own, len(_draws.get()))
        variables.prepare.set(_draw_now)


def _draw_now(initial: tf.Tensor) -> None:
    """Gives the draws behind `initial` their seeds now, and takes them out of the trip's count.

    The trip is traced again once the variable exists, so its graph may be changed.
    """
    found = _draws_behind(initial) if loops.enclosing.get() else []
    for _, draw in reversed(found):
        _count_back(draw)
    key = randomness.key_for(randomness.global_seed())
    for op, draw in found:
        place = draw.stream.used.get()
        pulled = seeds.queue(draw.stream.demand.is_spare).pull(place if type(place) is int else 0)
        seed = draw.own % randomness.SEED_LIMIT if type(draw.own) is int else pulled
        values = {
            "key": np.array([key], np.uint64),
            "counter": np.array([0, seed], np.uint64),
            "seed": randomness.unscrambled(key, np.array([seed]))[0],
        }
        rewiring.replace_inputs(op, values)


def _count_back(draw: _Draw) -> None:
    """A trip that draws nothing else must not seem to have written the count."""
    used, written = draw.stream.used, current().journal.region.before
    used.put(draw.place)
    if written[used.identity][1] is draw.place:
        del written[used.identity]


def _draws_behind(initial: tf.Tensor) -> list[tuple[tf.Operation, _Draw]]:
    found, pending, seen = [], [initial.op], set()
    while pending:
        op = pending.pop()
        if op not in seen and op.graph is graphs.default_graph():
            seen.add(op)
            found += [(op, _draws.get()[id(t)][1]) for t in op.inputs if id(t) in _draws.get()]
            pending += (tensor.op for tensor in op.inputs if id(tensor) not in _draws.get())
    return sorted(found, key=lambda pair: pair[1].order)
