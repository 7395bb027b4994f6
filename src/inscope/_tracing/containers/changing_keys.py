"""Stores under a key or index that differs on each call, such as `history[step] = loss`.

They are left to the entry, in order. A read in the meantime guards only whether its key equals
each of theirs. Any other use of a dict, or of a list of objects, ties the trace to these keys.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import MISSING, current, speaks_for_program
from inscope._state.slots import Content, Item, Slot
from inscope._tracing.containers import pinning
from inscope._tracing.core import ops
from inscope._tracing.core.registers import Annex
from inscope._tracing.reads import access, lifting, old_items, old_runs
from inscope._values import scalars
from inscope._values.standins import HostValue


class _WaitingStores(Annex):
    def __init__(self, container: Any) -> None:
        super().__init__(container)
        self.stores: list[tuple[Any, Any]] = []

    def notes(self) -> tuple[tuple[Any, Any], ...]:
        return tuple(self.stores)

    @staticmethod
    def apply(container: Any, notes: Sequence[tuple[Any, Any]]) -> Any:
        for key, value in notes:
            if isinstance(container, list):
                list.__setitem__(container, key, value)
            else:
                Item(container, key).set(value)
        return container


def waiting_stores(container: Any) -> Sequence[tuple[Any, Any]]:
    waiting = _WaitingStores.find(container)
    return waiting.stores if waiting else ()


def is_untouched(container: Any) -> bool:
    """Whether an old container is as the call found it, but for the stores that wait."""
    trace = current()
    return (
        trace.paths.find(container) is not None and id(container) not in access.write_counts.get()
    )


def is_host_key(key: Any) -> bool:
    return type(key) is HostValue or (type(key) in (int, str, float, bytes))


def postpone(container: Any, key: Any, value: Any) -> bool:
    trace = current()
    waiting = waiting_stores(container)
    if (
        not (type(key) is HostValue or (waiting and is_host_key(key)))
        or len(trace.journal.regions) > 1
    ):
        return False
    if not is_untouched(container) or not isinstance(container, (list, dict)):
        return False
    if id(container) in access.wrappers.get() and not lifting.is_data(value):
        return False
    if isinstance(container, list):
        key = _place(container, key)
    if not waiting:
        access.write_sites.get()[Content(container).identity] = (
            access.label_of(Content(container)),
            trace.site(),
        )
    _WaitingStores.of(container).stores.append((key, value))
    return True


def _place(container: list[Any], index: Any) -> Any:
    """An index from the front. Computing it raises, in the entry too, if it is out of range."""
    paths = current().paths
    node = paths[container]
    operand = index.node if type(index) is HostValue else index
    place = paths.call(_from_front, node, operand, label=f"an index into {node.label}")
    paths.guard("{0} >= 0", place, label=place.label)
    return HostValue(place)


@speaks_for_program
def _from_front(container: list[Any], index: int) -> int:
    list.__getitem__(container, index)
    return index % len(container)


def waiting_value(container: Any, key: Any) -> tuple[Any] | None:
    """The value of the newest waiting store under `key`, if there is one."""
    stores = waiting_stores(container)
    if stores and isinstance(container, list):
        key = _place(container, key)
    for other, value in reversed(stores):
        if ops.truth(ops.call_pure(operator.eq, key, other)):
            return (value,)
    return None


def change_in_size(mapping: Any) -> int:
    """How many keys the waiting stores add to a dict, which is guarded."""
    paths, change = current().paths, 0
    stores = waiting_stores(mapping)
    for index, (key, value) in enumerate(stores):
        if any(ops.truth(ops.call_pure(operator.eq, key, k)) for k, _ in stores[index + 1 :]):
            continue
        operand = key.node if type(key) is HostValue else key
        was_there = paths.call(dict.__contains__, paths[mapping], operand, label="a key")
        paths.guard("{0} is {1}", was_there, was_there.example, label="whether a key is new")
        change += (value is not MISSING) - was_there.example
    return change


def settle(container: Any) -> None:
    """Carries out the waiting stores, as of the top of the call."""
    trace = current()
    if (waiting := _WaitingStores.find(container)) is None:
        return
    waiting.remove()
    stores = waiting.stores
    if isinstance(container, list):
        _write_at_top(Content(container), _list_after(container, stores))
        return
    for key, value in stores:
        slot = Item(container, pinning.pinned(key))
        if value is MISSING:
            trace.journal.regions[0].note_deletion(slot)
        _write_at_top(slot, value)


def _write_at_top(slot: Slot, value: Any) -> None:
    trace = current()
    trace.journal.regions[0].before.setdefault(slot.identity, (slot, slot.get()))
    access.write_counts.get()[id(slot.owner)] += 1
    slot.set(value)


def _list_after(container: list[Any], stores: list[tuple[Any, Any]]) -> list[Any]:
    """A list of plain data is stored into by the graph, so that any index serves."""
    trace, old = current(), old_items.OldItems.of(container)
    assert old is not None
    run = old_runs.lift_to_hold(old.node, old.items, [value for _, value in stores])
    if run is None:
        listed = list(old.each())
        for key, value in stores:
            listed[pinning.pinned(key)] = value
        return listed
    access.note_read(container, old.node)
    with graphs.at_top_of(trace.graph), trace.selecting():
        for key, value in stores:
            run = run.with_item(scalars.to_tensor(key, tf.int32), value)
    return [run]
