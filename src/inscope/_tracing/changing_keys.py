"""Stores under a key or index that differs on each call, such as `history[step] = loss`.

They are left to the entry, in order. A read in the meantime guards only whether its key equals
each of theirs. Any other use of the container ties the trace to this call's keys.
"""

from __future__ import annotations

import operator
from typing import Any

from inscope._context import MISSING, current
from inscope._state.slots import Content, Item
from inscope._tracing import access, expressions, lifting, old_items, pure
from inscope._values.standins import Host


def is_untouched(container: Any) -> bool:
    """Whether an old container is as the call found it, but for the stores that wait."""
    trace = current()
    return trace.paths.find(container) is not None and id(container) not in trace.write_counts


def is_host_key(key: Any) -> bool:
    return type(key) is Host or (type(key) in (int, str, float, bytes))


def postpone(container: Any, key: Any, value: Any) -> bool:
    trace = current()
    waiting = trace.pending_stores.get(id(container))
    if not (type(key) is Host or (waiting and is_host_key(key))) or len(trace.journal.regions) > 1:
        return False
    if not is_untouched(container) or not isinstance(container, (list, dict)):
        return False
    if id(container) in trace.wrappers and not lifting.is_data(value):
        return False
    if isinstance(container, list):
        key = _place(container, key)
    if waiting is None:
        waiting = trace.pending_stores[id(container)] = (container, [])
        trace.write_sites[Content(container).identity] = (
            access.label_of(Content(container)),
            trace.site(),
        )
    waiting[1].append((key, value))
    return True


def _place(container: list[Any], index: Any) -> Any:
    """An index from the front. Computing it raises, in the entry too, if it is out of range."""
    paths = current().paths
    node = paths[container]
    operand = index.node if type(index) is Host else index
    place = paths.call(_from_front, node, operand, label=f"an index into {node.label}")
    paths.guard("{0} >= 0", place, label=place.label)
    return Host(place)


def _from_front(container: list[Any], index: int) -> int:
    list.__getitem__(container, index)
    return index % len(container)


def waiting_value(container: Any, key: Any) -> tuple[Any] | None:
    """The value of the newest waiting store under `key`, if there is one."""
    _, stores = current().pending_stores.get(id(container), (None, ()))
    if stores and isinstance(container, list):
        key = _place(container, key)
    for other, value in reversed(stores):
        if expressions.truth(pure.call(operator.eq, key, other)):
            return (value,)
    return None


def change_in_size(mapping: Any) -> int:
    """How many keys the waiting stores add to a dict, which is guarded."""
    paths, change = current().paths, 0
    _, stores = current().pending_stores.get(id(mapping), (None, ()))
    for index, (key, value) in enumerate(stores):
        if any(expressions.truth(pure.call(operator.eq, key, k)) for k, _ in stores[index + 1 :]):
            continue
        operand = key.node if type(key) is Host else key
        was_there = paths.call(dict.__contains__, paths[mapping], operand, label="a key")
        paths.guard("{0} is {1}", was_there, was_there.example, label="whether a key is new")
        change += (value is not MISSING) - was_there.example
    return change


def settle(container: Any) -> None:
    """Carries out the waiting stores, as of the top of the call."""
    trace = current()
    _, stores = trace.pending_stores.pop(id(container), (None, ()))
    root = trace.journal.regions[0]
    for key, value in stores:
        slot: Item | Content = Item(container, pure.pinned(key))
        if isinstance(container, list):
            old, slot = old_items.OldItems.of(container), Content(container)
            assert old is not None
            listed = list(slot.get() if slot.identity in root.before else old.each())
            listed[pure.pinned(key)] = value
            value = listed
        elif value is MISSING:
            root.note_deletion(Item(container, slot.key))
        root.before.setdefault(slot.identity, (slot, slot.get()))
        trace.write_counts[id(container)] += 1
        slot.set(value)
