"""What the runs of one statement or expression have cost, from which its worth is judged."""

from __future__ import annotations

import math

from inscope._pieces.meter import Reading

CALL_IN_OPS = 3
"""A call of a piece takes about as long as this many small eager ops."""
_MOST_SIZES = 4
_SIZE_STEP = 1.25
_NOISE = 16


class Usage:
    __slots__ = ("_samples", "_sizes", "_sum", "eager", "largest", "ops", "runs", "size", "waste")

    def __init__(self) -> None:
        self.runs = self.eager = 0
        self.waste = 0
        """What the runs so far cost beyond one graph's call each, in ops."""
        self.ops = self.size = self.largest = 0
        """The latest run's ops; those of them that a trace would meet; the most it would meet."""
        self._samples = self._sum = 0
        self._sizes: set[int] = set()

    def add(self, before: Reading, after: Reading) -> None:
        eager = after[0] - before[0]
        self.ops = max(eager + after[1] - before[1], 0)
        self.size = max(self.ops - (after[3] - before[3]), 0)
        self.runs += 1
        self.eager += eager
        self.waste += eager + CALL_IN_OPS * (after[2] - before[2])
        if self.runs == 2:
            # The first run built layers and filled caches, and says little about the others.
            self.largest = self._samples = self._sum = 0
            self._sizes.clear()
        self._samples += 1
        if self.size:
            self._sum += self.size
            self.largest = max(self.largest, self.size)
            self._sizes.add(round(math.log(self.size + _NOISE, _SIZE_STEP)))

    @property
    def is_idle(self) -> bool:
        """Whether it has run, and with no ops."""
        return self.runs > 0 and not self.largest

    @property
    def is_steady(self) -> bool:
        """Whether the runs are alike enough for a few graphs to serve them all."""
        is_even = (self.largest - _NOISE) * self._samples <= 2 * self._sum
        return is_even and len(self._sizes) <= _MOST_SIZES
