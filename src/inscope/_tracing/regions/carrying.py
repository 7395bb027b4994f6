"""What loops and branches share: opening a region, and seeing a slot as a value to carry."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from inscope._compat import graphs, tensors
from inscope._context import current
from inscope._state import containers
from inscope._state.journal import Region
from inscope._state.slots import Cell, Content, Entries, Slot
from inscope._tracing.containers import sequences, tensor_arrays
from inscope._tracing.reads import access


@contextlib.contextmanager
def region(scope: Any = None) -> Iterator[Region]:
    """Journals the code that is traced into the default graph, and rolls it back afterwards."""
    journal = current().journal
    opened = journal.open(graphs.default_graph())
    try:
        for each in filter(None, (scope, *current().consumer_scopes)):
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
        return Entries(sequences.stored_entries(slot.owner))
    if type(slot) is tensor_arrays.Flow:
        return slot.get()
    sites = current().read_sites
    was_read = slot.identity in sites
    value = access.read(slot)
    if not was_read:
        sites.pop(slot.identity, None)
    return value


def store(slot: Slot, value: Any) -> None:
    """Puts a carried value in its slot. That is no write by the program."""
    fitted = sequences.fitted(slot.owner, value) if type(slot) is Content else value
    current().journal.write(slot, fitted)


def slots_of(value: Any) -> list[Slot]:
    if tensors.is_array(value):
        return [tensor_arrays.Flow(value)]
    recipe, _ = containers.take_apart(value)  # type: ignore[misc]
    return recipe.slots_of(value)
