"""A slot that a loop carries: its form, how that widens, and how much a list in it can grow."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import current, refuse
from inscope._state.journal import Region
from inscope._state.slots import Cell, Slot
from inscope._tracing.reads import access
from inscope._tracing.regions import carrying
from inscope._values import choices, copying, parts
from inscope._values.forms import Form, Items, Repeated, Union, children_of, with_tails
from inscope._values.lattice import Describer, Shared, join, loosened
from inscope._values.runs import Growth, growth_of
from inscope._values.standins import Choice


@dataclasses.dataclass(eq=False)
class Carried:
    slot: Slot
    initial: Any
    form: Form
    is_copy: bool = False
    """Whether the slot holds a copy of an object that has other holders, and must not change."""
    per_trip: Growth | None = None
    last: Form | None = None
    """The form of what a trip leaves in the slot."""

    @staticmethod
    def of(slot: Slot) -> Carried:
        initial = carrying.value_of(slot)
        return Carried(slot, initial, Describer()(initial))

    @staticmethod
    def of_tensor(slot: Slot) -> Carried:
        item = Carried.of(slot)
        item.form = loosened(item.form)
        return item

    @property
    def is_run(self) -> bool:
        return _tail(self.form) is not None

    def widen(self, value: Any, describe: Describer, body: Region) -> bool:
        with current().journal.revisit(body):
            self.last = self._describe(value, describe)
        with body.graph.outer_graph.as_default():
            form = _without_growth(self._joined(self.last))
        tail, new_tail = _tail(self.form), _tail(form)
        if tail and new_tail and "newest" in tail.wants:
            form = _with_tail(form, keeps_newest=True)
        last, assumed = _tail(self.last), self.per_trip
        self.per_trip = last.growth if last and last.growth.origin is self else Growth()
        resizes = graphs.in_xla() and tail and _bound(assumed) != _bound(self.per_trip)
        if tail is None:
            self.per_trip = None
        changed, self.form = form != self.form, form
        return changed or bool(resizes) or (assumed is None and bool(tail) and graphs.in_xla())

    def _describe(self, value: Any, describe: Describer) -> Form:
        try:
            return describe(value)
        except Shared as shared:
            is_local = isinstance(self.slot, Cell) and access.owner_node(self.slot.owner) is None
            kind, label = type(shared.value).__name__, access.label_of(self.slot)
            if not is_local:
                refuse("aliasing", f"`{label}` holds a {kind} that is also stored elsewhere.")
            if taken := parts.parts_of(shared.value):
                copying.shared_recipes.get().append(taken[0])
        self.is_copy = True
        try:
            return dataclasses.replace(describe, seen=set())(value)
        except Shared:
            refuse("aliasing", f"`{label}` holds one {kind} twice.")

    def _joined(self, last: Form) -> Form:
        """A first value that the call made is copied if that saves a tag, and a branch per use."""
        form, trace = join(self.form, last), current()
        if form == self.form or not _has_union(form) or trace.memory.exact:
            return form
        describe = Describer(serial=1)
        with contextlib.suppress(Shared):
            by_value = join(describe(self.initial), last)
            if describe.seen and not _has_union(by_value) and not self.form.specs():
                copying.frozen.get().update(describe.seen)
                self.is_copy = trace.is_approximate = True
                return by_value
        return form

    def entering(self, trips: Any) -> list[Any]:
        if not (graphs.in_xla() and _tail(self.form)):
            return self.form.flatten(self.initial)
        # Until a trip has shown how much the list grows, any size will do.
        growth = Growth(most=1) if self.per_trip is None else self._total_growth(trips)
        return _with_tail(self.form, growth=growth).flatten(self.initial)

    def in_trip(self, leaves: Iterator[Any]) -> Any:
        return self._build(_with_tail(self.form, growth=Growth(0, 0, self)), leaves)

    def ending(self, value: Any) -> list[Any]:
        growth = self._most_within_trip() if graphs.in_xla() else Growth()
        return _with_tail(self.form, growth=growth).flatten(value)

    def _most_within_trip(self) -> Growth:
        last = _tail(self.last)
        return Growth(most=last.growth.most) if last and last.growth.origin is None else Growth()

    def leaving(self, leaves: Iterator[Any], trips: Any) -> Any:
        growth = self._total_growth(trips) if _tail(self.form) else None
        value = self._build(_with_tail(self.form, growth=growth), leaves)
        if type(value) is Choice and type(self.form) is Union and trips.at_least_one:
            possible = self.form.indexes_within(self.last)
            return choices.narrow(Choice(value.tag, {i: value.options[i] for i in possible}))
        return value

    def _build(self, form: Form, leaves: Iterator[Any]) -> Any:
        with copying.is_building.holding(True) if self.is_copy else contextlib.nullcontext():
            return form.build(leaves)

    def _total_growth(self, trips: Any) -> Growth:
        assert type(self.form) is Items and self.form.tail is not None
        start = growth_of(self.form.divide(self.initial)[2], self.form.tail.backward)
        each = self.per_trip or Growth()
        exact = None if each.exact is None or trips.exact is None else each.exact * trips.exact
        if _bound(each) is None or trips.most is None:
            return start.plus(Growth(exact))
        return start.plus(Growth(exact, _bound(each) * trips.most))


def _bound(growth: Growth | None) -> Any:
    """The most that a trip adds, if that is known outside the loop."""
    most = None if growth is None else growth.most
    if parts.is_symbolic(most):
        most = tf.get_static_value(most)
    return None if most is None else int(most)


def _tail(form: Form | None) -> Repeated | None:
    return form.tail if type(form) is Items else None


def _with_tail(form: Form, **changes: Any) -> Form:
    if type(form) is not Items or form.tail is None:
        return form
    return dataclasses.replace(form, tail=dataclasses.replace(form.tail, **changes))


def _has_union(form: Form) -> bool:
    return type(form) is Union or any(map(_has_union, children_of(form)))


def _without_growth(form: Form) -> Form:
    """What one trip showed of a list's length does not hold for the others."""
    return with_tails(form, lambda tail: dataclasses.replace(tail, growth=Growth(), wants=set()))
