"""The order of a dict's keys, where the graph decides when a key is inserted.

Each such insertion takes a stamp from a counter, and the write-back moves the stamped keys to
the end, in the order of their stamps.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, current
from inscope._state.slots import Item
from inscope._tracing.containers import mappings
from inscope._tracing.core.trace import Register
from inscope._values import scalars
from inscope._values.standins import Dynamic


@dataclasses.dataclass
class Stamps:
    counter: Register
    by_key: dict[Any, Register] = dataclasses.field(default_factory=dict)


def note_store(mapping: Any, key: Any) -> None:
    """Precedes a store, which is an insertion wherever the key is absent."""
    trace = current()
    stamps = trace.key_stamps.get(id(mapping))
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
    if stamps is None:
        trace.keep_alive.append(mapping)
        stamps = trace.key_stamps[id(mapping)] = Stamps(Register.beside(mapping, 0))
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


def stamps_of(mapping: Any) -> list[tuple[Any, Any]]:
    stamps = current().key_stamps.get(id(mapping))
    return [(key, stamp.get()) for key, stamp in stamps.by_key.items()] if stamps else []


def reorder(mapping: Any, stamps: Sequence[tuple[Any, int]]) -> Any:
    for key, stamp in sorted(stamps, key=lambda pair: pair[1]):
        slot = Item(mapping, key)
        if stamp and (value := slot.get()) is not MISSING:
            slot.set(MISSING)
            slot.set(value)
    return mapping
