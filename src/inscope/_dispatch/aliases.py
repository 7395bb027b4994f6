"""Refuses to store or return a loop's copy of an object beside what it may be a copy of.

Eagerly the two would be one object, and a later change to either would show in both. A copy does
not know its source, so anything that could be the source counts, if it is made by the same recipe.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from inscope._context import current, refuse
from inscope._state.slots import Content, Entries, Slot
from inscope._tracing.core import registers
from inscope._tracing.reads import access
from inscope._values import choices, copying, forms, parts
from inscope._values.runs import ItemRun
from inscope._values.standins import Choice


class _Stored(NamedTuple):
    """A new object that can change, or all such objects at one place in the items of a run."""

    recipe: Any
    within: Any
    """The outermost copy or run that this is, or is a part of. Its parts are distinct objects."""
    is_copy: bool
    option: tuple[tuple[int, int], ...]
    """The tag and the index of each choice that leads to this."""


def check(result: Any) -> None:
    _trace, seen = current(), set[int]()
    if not copying.frozen.get():
        return
    stored: list[tuple[Slot | None, _Stored]]
    stored = [(slot, found) for slot, value in _stores() for found in _walk(value, None, (), seen)]
    stored += [(None, found) for found in _walk(result, None, (), seen)]
    for slot, copy in stored:
        if copy.is_copy and any(_may_be_one(copy, other) for _, other in stored):
            holder = "The result" if slot is None else f"`{access.label_of(slot)}`"
            refuse("aliasing", f"{holder} holds an object that may also be held elsewhere.")


def _stores() -> Iterator[tuple[Slot, Any]]:
    trace = current()
    for slot in trace.journal.written():
        if access.owner_node(slot.owner) is not None:
            yield slot, slot.get()
    for annex in registers.all_annexes():
        for _, value in annex.notes():
            yield Content(annex.container), value


def _may_be_one(copy: _Stored, other: _Stored) -> bool:
    if other.within is copy.within or other.recipe != copy.recipe:
        return False
    taken = dict(copy.option)
    if any(taken.get(tag, index) != index for tag, index in other.option):
        return False
    return other.within is not None or copy.recipe in copying.shared_recipes.get()


def _walk(value: Any, within: Any, option: Any, seen: set[int]) -> Iterator[_Stored]:
    value = choices.narrow(value)
    if type(value) is Choice:
        for index, held in value.options.items():
            yield from _walk(held, within, (*option, (id(value.tag), index)), seen)
    elif type(value) is ItemRun:
        for recipe in _recipes_in(value.item):
            yield _Stored(recipe, value if within is None else within, False, option)
    elif type(value) is Entries or isinstance(value, tuple):
        for held in value:
            yield from _walk(held, within, option, seen)
    elif id(value) not in seen:
        yield from _walk_object(value, within, option, seen)


def _walk_object(value: Any, within: Any, option: Any, seen: set[int]) -> Iterator[_Stored]:
    trace = current()
    taken = parts.parts_of(value) if trace.journal.birth(value) else None
    # A copy of an old item is exchanged for that item when it is stored.
    if taken is None or id(value) in copying.identities.get():
        return
    seen.add(id(value))
    recipe, children = taken
    if recipe.slots is not None:
        is_copy = id(value) in copying.frozen.get()
        within = value if is_copy and within is None else within
        yield _Stored(recipe, within, is_copy, option)
    yield from _walk(tuple(children), within, option, seen)


def _recipes_in(form: forms.Form) -> Iterator[Any]:
    if type(form) is forms.Struct:
        yield form.recipe
    for child in forms.children_of(form):
        yield from _recipes_in(child)
