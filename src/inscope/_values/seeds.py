"""The seeds that eager ops would take, read ahead, so that a call can be fed them.

Under a global seed, each eager op without a seed of its own takes the next number of one Python
generator. A call takes as many as it may need, and gives back those that its path did not use.
"""

from __future__ import annotations

import random
import threading
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import randomness
from inscope._compat.execution import to_eager

_BLOCK = 1_024
_Rows = np.ndarray[Any, np.dtype[np.int64]]
_lock = threading.Lock()


class Queue:
    """Takes the place of TensorFlow's generator, and gives the same numbers in the same order."""

    def __init__(self, generator: random.Random, key: int) -> None:
        self._generator, self._key = generator, key
        self.key = to_eager(np.array([key], np.uint64), tf.uint64)
        self.spare = self
        """For draws that need only be fresh. It starts again whenever this one does."""
        self._rows: _Rows = np.zeros((0, 2), np.int64)
        """The counter that each seed gives a stateless op."""
        self._unscrambled: _Rows | None = None
        self._next = 0

    def randint(self, low: int, high: int) -> int:
        """What an eager op calls, always with the same bounds."""
        return int(self.take(1).rows[0, 1])

    def getstate(self) -> tuple[Any, ...]:
        return self._generator.getstate(), self._rows, self._unscrambled, self._next

    def setstate(self, state: tuple[Any, ...]) -> None:
        generator, self._rows, self._unscrambled, self._next = state
        self._generator.setstate(generator)

    def take(self, count: int, unscrambles: bool = False) -> Lease:
        with _lock:
            while len(self._rows) - self._next < count:
                self._read_ahead(max(_BLOCK, 2 * count))
            if unscrambles and self._unscrambled is None:
                self._unscrambled = randomness.unscrambled(self._key, self._rows[:, 1])
            span = slice(self._next, self._next + count)
            self._next = span.stop
            return Lease(self, self._rows, self._unscrambled, span)

    def pull(self, place: int) -> int:
        """Takes the seed that comes after `place` others, and leaves those."""
        lease = self.take(place + 1)
        with _lock:
            self._rows = np.concatenate([lease.rows[:place], self._rows[self._next :]])
            self._next, self._unscrambled = 0, None
        return int(lease.rows[place, 1])

    def give_back(self, rows: _Rows, span: slice, used: int) -> None:
        """If another thread has drawn since, the unused seeds are skipped instead."""
        with _lock:
            if rows is self._rows and self._next == span.stop:
                self._next = span.start + used

    def _read_ahead(self, count: int) -> None:
        """`randint` takes 32 bits at a time, and drops those of which the highest is set."""
        bits = self._generator.getrandbits(64 * count).to_bytes(8 * count, "little")
        words = np.frombuffer(bits, "<u4").astype(np.int64)
        seeds = words[words <= randomness.SEED_LIMIT] % randomness.SEED_LIMIT
        rows = np.stack([np.zeros_like(seeds), seeds], 1)
        self._rows, self._next = np.concatenate([self._rows[self._next :], rows]), 0
        self._unscrambled = None


class Lease:
    """The seeds that one call holds."""

    __slots__ = ("_all", "_span", "_unscrambled", "queue")

    def __init__(self, queue: Queue, rows: _Rows, unscrambled: _Rows | None, span: slice) -> None:
        self.queue, self._all, self._unscrambled, self._span = queue, rows, unscrambled, span

    @property
    def rows(self) -> _Rows:
        return self._all[self._span]

    def table(self, is_scrambled: bool) -> tf.Tensor:
        rows = self._unscrambled if is_scrambled else self._all
        assert rows is not None
        return to_eager(rows[self._span], tf.int64)

    def keep(self, used: int) -> None:
        """Ends the lease. A loop may have used more seeds than it was given."""
        extra = used - (self._span.stop - self._span.start)
        if extra > 0:
            self.queue.take(extra)
        elif extra:
            self.queue.give_back(self._all, self._span, used)


def queue(is_spare: bool) -> Queue:
    source = randomness.seed_source()
    found = source if type(source) is Queue else _install()
    return found.spare if is_spare else found


def origin() -> object:
    """An object that only `tf.random.set_seed` replaces."""
    return queue(False)._generator


def _install() -> Queue:
    with _lock:
        found, key = randomness.seed_source(), randomness.key_for(randomness.global_seed())
        if type(found) is not Queue:
            found = Queue(found or random.Random(), key)
            found.spare = Queue(random.Random(f"spare {key}"), key)
            randomness.set_seed_source(found)
        return found
