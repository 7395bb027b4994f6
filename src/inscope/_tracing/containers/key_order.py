"""The order of a dict's keys, where the graph decides when a key is inserted.

Each such insertion takes a stamp from a counter, and the write-back moves the stamped keys to
the end, in the order of their stamps.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._context import MISSING, current
from inscope._state.journal import keys_of
from inscope._state.slots import Item
from inscope._tracing.containers import mappings
from inscope._tracing.core import sites
from inscope._tracing.core.registers import Annex, Register
from inscope._tracing.regions import loops
from inscope._values import checks, scalars
from inscope._values.standins import Choice, Dynamic

MOST_PERMUTED = 6
"""A loop over a dict whose order is in doubt traces its body for each key in each place."""


class _Stamps(Annex):
    def __init__(self, mapping: dict[Any, Any]) -> None:
        super().__init__(mapping)
        self.counter = Register.beside(mapping, 0)
        self.by_key: dict[Any, Register] = {}
        self.places_in_loops: set[int] = set()
        """The blocks, within tensor loops, in which the trace first met each key."""

    def registers(self) -> list[Register]:
        return [self.counter, *self.by_key.values()]

    def notes(self) -> tuple[tuple[Any, Any], ...]:
        return tuple((key, stamp.get()) for key, stamp in self.by_key.items())

    @staticmethod
    def apply(container: Any, notes: Sequence[tuple[Any, int]]) -> Any:
        for key, stamp in sorted(notes, key=lambda pair: pair[1]):
            slot = Item(container, key)
            if stamp and (value := slot.get()) is not MISSING:
                slot.set(MISSING)
                slot.set(value)
        return container


def note_picked_key(mapping: Any, key: Choice) -> None:
    """Precedes a store under a key that the graph picks."""
    if loops.enclosing.get():
        _Stamps.of(mapping).places_in_loops.update(map(id, key.options.values()))


def is_in_doubt(mapping: Any) -> bool:
    """Whether a loop inserts a few keys under different conditions, and so in any order."""
    stamps = _Stamps.find(mapping)
    if stamps is None or len(keys_of(mapping)) > MOST_PERMUTED:
        return False
    return len(stamps.places_in_loops) > 1 and len(stamps.by_key) > 1


def positions(mapping: Any, keys: list[Any]) -> tf.Tensor:
    """The indexes of `keys`, in the order that the dict has when the graph runs."""
    return tf.argsort(_stamps_of(mapping, keys), stable=True)


def require_as_listed(mapping: Any, keys: list[Any]) -> None:
    """Checks that the graph has inserted `keys` in the order in which the trace has."""
    stamps = _Stamps.find(mapping)
    if stamps is not None and len(stamped := [key for key in keys if key in stamps.by_key]) > 1:
        found = _stamps_of(mapping, stamped)
        is_inverted = (found[:, None] > found) & (found > 0)
        later = np.triu(np.ones([len(stamped)] * 2, bool))
        checks.require(~tf.reduce_any(is_inverted & later), "Keys entered this dict out of order.")


def _stamps_of(mapping: Any, keys: list[Any]) -> tf.Tensor:
    by_key = _Stamps.of(mapping).by_key
    stamps = (by_key[key].get() if key in by_key else 0 for key in keys)
    return tf.stack([scalars.exact_tensor(stamp, int) for stamp in stamps])


def copy(source: Any, target: Any) -> None:
    """Gives a new copy of a dict the order of its source."""
    if (stamps := _Stamps.find(source)) is not None:
        made = _Stamps.of(target)
        made.counter = Register.beside(target, stamps.counter.get())
        made.by_key = {key: Register.beside(target, s.get()) for key, s in stamps.by_key.items()}
        made.places_in_loops = set(stamps.places_in_loops)


def note_store(mapping: Any, key: Any) -> None:
    """Precedes a store, which is an insertion wherever the key is absent."""
    trace = current()
    stamps = _Stamps.find(mapping)
    if stamps is None and trace.journal.is_local(mapping) and Item(mapping, key).get() is MISSING:
        return
    is_conditional = len(trace.journal.regions) > 1 and not trace.journal.is_local(mapping)
    if (
        stamps is None
        and not is_conditional
        and type(mappings.is_present(Item(mapping, key).get())) is bool
    ):
        return
    is_present = mappings.is_present(mappings.peek(mapping, key))
    if is_present is True:
        return
    stamps = _Stamps.of(mapping)
    if key not in stamps.by_key:
        stamps.by_key[key] = Register.beside(mapping, 0)
        if loops.enclosing.get() and (frame := sites.user_frame()):
            stamps.places_in_loops.add(id(frame.f_code))
    stamp = stamps.by_key[key]
    count = Dynamic(scalars.exact_tensor(stamps.counter.get(), int) + 1, int)
    stamps.counter.put(count)
    if is_present is not False:
        count = Dynamic(
            tf.where(is_present.tensor, scalars.exact_tensor(stamp.get(), int), count.tensor), int
        )
    stamp.put(count)
