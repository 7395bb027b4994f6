"""The order of a dict's keys, where the graph decides when a key is inserted.

Each such insertion takes a stamp from a counter, and the write-back moves the stamped keys to
the end, in the order of their stamps.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, current
from inscope._state.slots import Item
from inscope._tracing.containers import mappings
from inscope._tracing.core.registers import Annex, Register
from inscope._values import scalars
from inscope._values.standins import Dynamic


class _Stamps(Annex):
    def __init__(self, mapping: dict[Any, Any]) -> None:
        super().__init__(mapping)
        self.counter = Register.beside(mapping, 0)
        self.by_key: dict[Any, Register] = {}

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
    stamp = stamps.by_key[key]
    count = Dynamic(scalars.exact_tensor(stamps.counter.get(), int) + 1, int)
    stamps.counter.put(count)
    if is_present is not False:
        count = Dynamic(
            tf.where(is_present.tensor, scalars.exact_tensor(stamp.get(), int), count.tensor), int
        )
    stamp.put(count)
