"""One `While` op. The body is traced optimistically, and again while it shows more to carry."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import Abort, TraceLocal, current, refuse
from inscope._state.journal import Region
from inscope._state.slots import Cell, Slot
from inscope._tracing.core import closed, exits, retries, unwatched
from inscope._tracing.reads import access, tensor_inputs
from inscope._tracing.regions import carrying, reach, variables
from inscope._tracing.regions.carried import Carried
from inscope._tracing.regions.first_trip import NewVariables
from inscope._values import parts
from inscope._values.lattice import Describer

enclosing: TraceLocal[list[Loop]] = TraceLocal(list)
"""The tensor loops whose bodies are being traced, outermost first."""


class TestWrites(BaseException):
    """The loop's condition changes state, which the `While` op would drop."""


class FirstTripDiffers(BaseException):
    """A tape watches a variable that, on the first trip alone, is another tensor that it sees."""


@dataclasses.dataclass(frozen=True)
class Trips:
    """What is known of the number of trips. `most` may be a tensor."""

    most: Any = None
    exact: int | None = None
    at_least_one: bool = False


@dataclasses.dataclass(eq=False)
class Loop:
    """`test(*own)` gives a bool tensor, and `step(*own)` the next of the caller's own variables."""

    test: Callable[..., Any]
    step: Callable[..., Any]
    trips: Callable[[], Trips] = Trips
    scope: Any = None
    own: Sequence[Any] = ()
    own_shapes: Any = None
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    carried: dict[Hashable, Carried] = dataclasses.field(default_factory=dict)
    is_exploring: bool = True
    """In this first attempt, inner loops fake their outputs rather than try again."""
    is_doomed: bool = False
    is_peeled: bool = False
    declared_bound: int | None = None
    new_variables: NewVariables = dataclasses.field(default_factory=NewVariables)
    body: Region | None = None

    def __post_init__(self) -> None:
        if not (self.own or self.is_peeled):
            self.step = reach.watched(self.step)

    def expect(self, slots: Sequence[Slot]) -> None:
        """Carries from the start the slots that hold tensors, which saves an attempt."""
        for slot in slots:
            if parts.is_tensor(slot.get()):
                self.carried[slot.identity] = Carried.of_tensor(slot)

    def carries(self, slot: Slot) -> bool:
        return slot.identity in self.carried

    def declare_bound(self, bound: Any) -> None:
        if bound is not None and self.declared_bound is None:
            self.declared_bound, self.is_doomed = int(bound), True

    def grows_lists(self) -> bool:
        return any(item.is_run for item in self.carried.values())

    def run(self) -> Sequence[Any]:
        trace = current()
        explorer = next((loop for loop in enclosing.get() if loop.is_exploring), None)
        for _ in range(retries.MOST_BODY_ATTEMPTS):
            try:
                return self._attempt()
            except retries.BodyChanged:
                self.new_variables.store()
            except (Abort, Exception):
                if not self.is_doomed:
                    self.new_variables.take_back()
                    raise
                trace.refusal = None  # It may come from a faked value; if not, it will come again.
            if explorer is not None:
                explorer.is_doomed = True
                self._finish([graphs.fake(spec) for spec in self._specs()])
                return self.own
            self.is_exploring = self.is_doomed = False
        refuse("cannot-carry", "What this loop changes takes a new shape or type on every trip.")

    def _specs(self) -> list[Any]:
        return [spec for item in self.carried.values() for spec in item.form.specs()]

    def _attempt(self) -> Sequence[Any]:
        _trace, trips = current(), self.trips()
        leaves = [leaf for item in self.carried.values() for leaf in item.entering(trips)]
        own_shapes = self.own_shapes or tf.nest.map_structure(lambda _: None, self.own)
        options = {"maximum_iterations": trips.most if graphs.in_xla() else None, **self.options}
        build = functools.partial(
            graphs.stock_while_loop,
            unwatched.watching(self._condition),
            unwatched.watching(self._body),
        )
        shapes = [*own_shapes, *(spec.shape for spec in self._specs())]
        enclosing.get().append(self)
        try:
            output = closed.call(build, [*self.own, *leaves], shapes, **options)
        finally:
            enclosing.get().remove(self)
        exits.after_regions([self.body])
        self._finish(output[len(self.own) :])
        return output[: len(self.own)]  # type: ignore[no-any-return]

    def _finish(self, leaves: Sequence[Any]) -> None:
        remaining, trips = iter(leaves), self.trips()
        for item in self.carried.values():
            carrying.store(item.slot, item.leaving(remaining, trips))

    def _enter_trip(self, arguments: Sequence[Any]) -> Sequence[Any]:
        remaining = iter(arguments[len(self.own) :])
        for item in self.carried.values():
            carrying.store(item.slot, item.in_trip(remaining))
        return arguments[: len(self.own)]

    def _condition(self, *arguments: Any) -> Any:
        with carrying.region():
            own = self._enter_trip(arguments)
            with carrying.region() as inner:
                result = self.test(*own)
                if any(slot.get() is not value for slot, value in inner.before.values()):
                    raise TestWrites
                return result

    def _body(self, *arguments: Any) -> list[Any]:
        trace = current()
        made_before = variables.made.get()
        with carrying.region(self.scope) as self.body:
            own = self._enter_trip(arguments)
            entered = [(item.initial, item.slot.get()) for item in self.carried.values()]
            own = self.step(*own)
            changes: dict[Hashable, Any] = {
                slot.identity: (slot, value) for slot, value in self.body.changes()
            }
            if variables.made.get() > made_before:
                self.new_variables.keep(list(changes.values()), self.body)
                raise retries.BodyChanged
            self.new_variables.check(list(changes.values()), self.body)
        if self._widen(changes) or self.is_doomed:
            raise retries.BodyChanged
        if not (self.own or self.is_peeled) and _watches_an_alias(entered, self.body.graph):
            raise FirstTripDiffers
        with trace.journal.revisit(self.body):
            groups = [item.ending(changes[key][1]) for key, item in self.carried.items()]
        return [*(own or ()), *(leaf for group in groups for leaf in group)]

    def _widen(self, changes: dict[Hashable, tuple[Slot, Any]]) -> bool:
        """Joins each slot's form with what the trip left in it. True if any form has grown."""
        assert self.body is not None
        describe, widened = Describer(self.body.serial, self.body.graph), False
        # Locals come last, so that where an object has two holders, a local gets the copy.
        for key, (slot, value) in sorted(changes.items(), key=_is_local):
            with self.body.graph.outer_graph.as_default():
                item = self.carried.get(key) or Carried.of(slot)
            # A form may need a tensor from the start: whether a list's old items were dropped.
            is_missing = key not in self.carried and bool(item.form.specs())
            if item.widen(value, describe, self.body) or is_missing:
                self.carried[key], widened = item, True
        return widened


def _watches_an_alias(entered: list[tuple[Any, Any]], graph: tf.Graph) -> bool:
    watched = tensor_inputs.watched.get()
    first_values = [initial for initial, _ in entered] + list(graph.external_captures)
    return any(
        id(value) in watched and sum(other is initial for other in first_values) > 1
        for initial, value in entered
    )


def _is_local(change: tuple[Hashable, tuple[Slot, Any]]) -> bool:
    slot = change[1][0]
    return isinstance(slot, Cell) and access.owner_node(slot.owner) is None
