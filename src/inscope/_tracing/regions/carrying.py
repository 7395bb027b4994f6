"""What loops and branches share: opening a region, and seeing a slot as a value to carry."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from inscope._compat import graphs, tensors
from inscope._context import TraceLocal, current
from inscope._effects import ordering
from inscope._rewrite.operators import Scope
from inscope._state import containers
from inscope._state.journal import Region
from inscope._state.slots import Cell, Content, Entries, Slot
from inscope._tracing.core import ops
from inscope._tracing.reads import access, boxes

consumer_scopes: TraceLocal[tuple[Scope, ...]] = TraceLocal(tuple)
"""The scopes of the `for` loops whose generators are being driven."""


@contextlib.contextmanager
def region(scope: Scope | None = None) -> Iterator[Region]:
    """Journals the code that is traced into the default graph, and rolls it back afterwards."""
    journal = current().journal
    opened = journal.open(graphs.default_graph())
    ordering.regions.get().add(opened.graph)
    try:
        for each in filter(None, (scope, *consumer_scopes.get())):
            # A block binds its locals with no operator, so all that it may bind are recorded now.
            live, dead = map(cells_of, each)
            opened.dead |= {cell.identity for cell in dead}
            for cell in (*live, *dead):
                journal.touch(cell)
        yield opened
        for barrier in opened.barriers:
            graphs.make_barrier(barrier)
    finally:
        journal.close(opened)


def cells_of(thunk: Any) -> list[Cell]:
    pairs = zip(thunk.__closure__ or (), thunk.__code__.co_freevars, strict=True)
    return [Cell(cell, name=name) for cell, name in pairs]


def value_of(slot: Slot) -> Any:
    """What a slot holds where a region leaves it alone. That is no read by the program."""
    if type(slot) is Content:
        return Entries(ops.kind_of(slot.owner).carried_entries(slot.owner))
    if type(slot) is boxes.Flow:
        return slot.get()
    sites = access.read_sites.get()
    was_read = slot.identity in sites
    value = access.read(slot)
    if not was_read:
        sites.pop(slot.identity, None)
    return value


def store(slot: Slot, value: Any) -> None:
    """Puts a carried value in its slot. That is no write by the program."""
    if type(slot) is Content:
        value = ops.kind_of(slot.owner).fitted(slot.owner, value)
    current().journal.write(slot, value)


def slots_of(value: Any) -> list[Slot]:
    if tensors.is_array(value):
        return [boxes.Flow(value)]
    recipe, _ = containers.take_apart(value)  # type: ignore[misc]
    return recipe.slots_of(value)
