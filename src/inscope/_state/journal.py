"""The journal: which slots each open region has written, and what they held before."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from inscope._context import MISSING, thread
from inscope._state.slots import Item, Slot


class Region:
    """A call, a loop body or a branch, while it is traced."""

    def __init__(self, serial: int, graph: Any, facts: dict[int, frozenset[int]]) -> None:
        self.serial = serial
        self.graph = graph
        self.facts = facts
        """For each tag of a choice, the options that are still possible here."""
        self.before: dict[Hashable, tuple[Slot, Any]] = {}
        self.dead: set[Hashable] = set()
        """Locals that nothing reads after the region."""
        self.deleted: set[Hashable] = set()
        self.barriers: list[Any] = []
        """The ops here that may end the call with the user's exception."""
        self.orders: dict[int, tuple[Any, list[Any]]] = {}

    def note_deletion(self, slot: Item) -> None:
        self.deleted.add(slot.identity)
        if id(slot.owner) not in self.orders:
            self.orders[id(slot.owner)] = (slot.owner, keys_of(slot.owner))

    def changes(self) -> Iterator[tuple[Slot, Any]]:
        for identity, (slot, _) in self.before.items():
            if identity not in self.dead:
                yield slot, slot.get()

    def roll_back(self) -> None:
        """It may be interrupted at any point, and then be run again."""
        for slot, value in reversed(self.before.values()):
            slot.set(value)
        for owner, keys in self.orders.values():
            for key in keys:
                slot = Item(owner, key)
                # From here the slot is restored with the others, should it be left empty.
                _, value = self.before.setdefault(slot.identity, (slot, slot.get()))
                slot.set(MISSING)
                slot.set(value)
        self.before, self.orders = {}, {}


class Journal:
    def __init__(self) -> None:
        self.regions: list[Region] = []
        self.births: dict[int, tuple[Any, int, Any]] = {}
        self._serials = itertools.count(1)

    @property
    def region(self) -> Region:
        return self.regions[-1]

    def open(self, graph: Any) -> Region:
        facts = dict(self.region.facts) if self.regions else {}
        self.regions.append(Region(next(self._serials), graph, facts))
        return self.region

    def close(self, region: Region) -> None:
        """Rolls back `region`, and any inside it that an interrupt left open."""
        while region in self.regions:
            self.region.roll_back()
            self.regions.pop()

    def close_all(self) -> None:
        if self.regions:
            self.close(self.regions[0])

    @contextlib.contextmanager
    def revisit(self, region: Region) -> Iterator[None]:
        """Goes back into a closed region, to see values as it knew them."""
        self.regions.append(region)
        try:
            yield
        finally:
            self.close(region)

    def mark_born(self, value: Any, graph: Any) -> None:
        self.births.setdefault(id(value), (value, self.regions[-1].serial, graph))

    def mark_all_born(self, values: Iterable[Any], graph: Any) -> None:
        serial = self.regions[-1].serial
        for value in values:
            self.births.setdefault(id(value), (value, serial, graph))

    def inherit_birth(self, value: Any, parent: Any) -> None:
        if birth := self.births.get(id(parent)):
            self.births.setdefault(id(value), (value, *birth[1:]))

    def birth(self, value: Any) -> int:
        """The serial of the region that made `value`, or 0 if it is older than the trace."""
        birth = self.births.get(id(value))
        return birth[1] if birth else 0

    def birth_graph(self, value: Any) -> Any:
        birth = self.births.get(id(value))
        return birth[2] if birth else None

    def is_local(self, owner: Any) -> bool:
        """Whether `owner` was made in the innermost region, which then need not record it."""
        return self.birth(owner) >= self.region.serial

    def touch(self, slot: Slot) -> None:
        """Records what a slot holds, before the first write to it in this region."""
        if not self.is_local(slot.owner) and slot.identity not in self.region.before:
            self.region.before[slot.identity] = (slot, slot.get())

    def write(self, slot: Slot, value: Any) -> None:
        self.touch(slot)
        if value is MISSING and type(slot) is Item and not self.is_local(slot.owner):
            self.region.note_deletion(slot)
        slot.set(value)

    def is_written(self, slot: Slot) -> bool:
        identity = slot.identity
        if len(self.regions) == 1:
            return identity in self.regions[0].before
        return any(identity in region.before for region in self.regions)

    def written(self) -> list[Slot]:
        """Every slot that an open region has written, oldest first."""
        slots = {key: slot for r in self.regions for key, (slot, _) in r.before.items()}
        return list(slots.values())

    def original_keys(self, mapping: Any) -> list[Any]:
        """A dict's keys before any was deleted. Keys that the trace added are among them."""
        orders = (region.orders.get(id(mapping)) for region in self.regions)
        return next((order[1] for order in orders if order), None) or keys_of(mapping)

    def original(self, slot: Slot) -> Any:
        """What a slot held when the trace began."""
        for region in self.regions:
            if slot.identity in region.before:
                return region.before[slot.identity][1]
        return slot.get()


def keys_of(mapping: Any) -> list[Any]:
    """A dict's keys in its own order, past any override."""
    trace, keys = thread.trace, real_keys_of(mapping)
    return keys if trace is None or trace.veil is None else trace.veil.keys(mapping, keys)


def real_keys_of(mapping: Any) -> list[Any]:
    base: Any = (
        collections.OrderedDict if issubclass(type(mapping), collections.OrderedDict) else dict
    )
    return list(base.__iter__(mapping))
