"""A list that a loop changes. Most need no buffer that the loop both reads and writes.

what a trip does to it                  what it becomes
appends                                 stacks that the loop keeps
takes the last item                     a row of the list as it was
reads and writes at one moving index    both of those
adds a list with one item set           a sum after the loop
anything else that keeps its length     a variable of the loop
"""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from inscope._xla import sums
from inscope._xla.builder import Builder, Declined, known
from inscope._xla.lists import Buffer
from inscope._xla.scan import Scan, Variable


class Lesson(NamedTuple):
    """What must be known of a list before the body is built."""

    is_carried: bool = False
    pops: int = 1


class Learnt(Exception):
    """The body must be built again, with this known of one of its variables."""

    def __init__(self, slot: Slot, lesson: Lesson) -> None:
        self.slot, self.lesson = slot, lesson


class _Use(enum.Enum):
    PUSHED = "appends to"
    POPPED = "takes from"
    SWEPT = "indexes"
    SUMMED = "adds to"
    CARRIED = "indexes freely"


@dataclasses.dataclass(eq=False)
class Slot:
    """One of a loop's variables."""

    scan: Scan
    place: int
    first: Buffer
    is_carried: bool
    pops: int
    use: _Use | None = None
    index: Any = None
    variable: Any = None
    is_measured: bool = False

    def note(self, use: _Use) -> None:
        if self.use not in (None, use):
            raise Declined(f"it {self.use.value} a list that it also {use.value}")
        self.use = use

    def sweeps(self, index: tf.Tensor) -> bool:
        """Whether every use is at this index, and no two trips have the same."""
        if self.use is None and not self.is_carried:
            self.index, self.is_carried = index, not _moves_one_way(self.scan, index)
        if not self.is_carried and index is not self.index:
            raise Learnt(self, Lesson(is_carried=True))
        self.note(_Use.CARRIED if self.is_carried else _Use.SWEPT)
        return not self.is_carried

    def carried(self, shape: tf.TensorShape) -> Variable:
        if self.variable is None:
            self.variable = self.scan.carry(self.first.rows(self.scan.builder, shape))
        return self.variable  # type: ignore[no-any-return]


def _moves_one_way(scan: Scan, index: tf.Tensor) -> bool:
    """Where only a run can tell, this is assumed, and `Changing` adds the check."""
    builder, scope = scan.builder, scan.scope
    if builder.outside(index, scope) is not None or (stack := builder.ahead(index, scope)) is None:
        return False
    places = known(stack)
    return places is None or bool((np.diff(places) > 0).all() or (np.diff(places) < 0).all())


@dataclasses.dataclass(frozen=True, eq=False)
class Changing:
    """The list at one point of a trip."""

    slot: Slot
    changes: tuple[Any, ...] = ()

    @property
    def declared(self) -> tf.TensorShape:
        return self.slot.first.declared

    def _after(self, change: Any) -> Changing:
        return Changing(self.slot, (*self.changes, change))

    def _buffer(self, shape: tf.TensorShape) -> Buffer:
        return (
            self.changes[-1]
            if self.changes
            else self.slot.first.holding(self.slot.carried(shape).now)
        )

    def size(self) -> tf.Tensor:
        self.slot.is_measured = True
        return self.slot.first.length

    def rows(self, builder: Builder, shape: tf.TensorShape) -> tf.Tensor:
        if not self.slot.is_carried:
            raise Learnt(self.slot, Lesson(is_carried=True))
        self.slot.note(_Use.CARRIED)
        return self._buffer(shape).rows(builder, shape)

    def zeros(self, builder: Builder) -> Buffer:
        self.size()
        return self.slot.first.zeros(builder)

    def get(self, builder: Builder, index: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
        if not self.slot.sweeps(index):
            return self._buffer(shape).get(builder, index, shape)
        return self.changes[-1] if self.changes else self.slot.first.get(builder, index, shape)

    def set(self, builder: Builder, index: tf.Tensor, item: tf.Tensor) -> Changing:
        if not self.slot.sweeps(index):
            return self._after(self._buffer(item.shape).set(builder, index, item))
        builder.require_within(index, self.slot.first.length)
        return self._after(item)

    def push(self, _: Builder, item: tf.Tensor) -> Changing:
        self.slot.note(_Use.PUSHED)
        return self._after(item)

    def pop(self, builder: Builder, shape: tf.TensorShape) -> tuple[Changing, tf.Tensor]:
        slot = self.slot
        slot.note(_Use.POPPED)
        if (taken := len(self.changes) + 1) > slot.pops:
            raise Learnt(slot, Lesson(slot.is_carried, taken))
        index = builder.build(
            lambda size, trip: size - taken - slot.pops * trip, slot.first.length, slot.scan.trip
        )
        return self._after(None), slot.first.get(builder, index, shape)

    def add(self, builder: Builder, other: Any) -> Changing:
        self.slot.note(_Use.SUMMED)
        if type(other) is not Buffer or other.only is None:
            raise Declined("it adds whole lists on each trip")
        builder.require(builder.build(tf.equal, self.slot.first.length, other.length))
        return self._after(other.only)

    def leave(self) -> Callable[[], Buffer]:
        """For the list at the end of a trip. Gives what builds the list after the loop."""
        slot = self.slot
        if slot.use is _Use.POPPED and len(self.changes) != slot.pops:
            raise Declined("it looks at the end of a list that it does not shorten")
        if not self.changes:
            return lambda: slot.first
        if slot.is_measured and slot.use in (_Use.PUSHED, _Use.POPPED):
            raise Declined("it reads the length of a list that it grows or shrinks")
        return _ENDINGS[slot.use](slot, self.changes)


def _pushed(slot: Slot, items: tuple[tf.Tensor, ...]) -> Callable[[], Buffer]:
    scan, builder, first = slot.scan, slot.scan.builder, slot.first
    same = builder.outside(items[0], scan.scope)
    if len(items) == 1 and same is not None and known(first.length) == 0:
        return lambda: Buffer(first.dtype, first.declared, scan.trips(), item=same)
    stacks = list(map(scan.stack_of, items))

    def in_turns(*each: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.stack(each, 1), [-1, *items[0].shape]) if each[1:] else each[0]

    return lambda: first.extended(builder, builder.build(in_turns, *(stack() for stack in stacks)))


def _popped(slot: Slot, _: Any) -> Callable[[], Buffer]:
    builder = slot.scan.builder
    return lambda: slot.first.shortened(
        builder, builder.build(lambda trips: trips * slot.pops, slot.scan.trips())
    )


def _swept(slot: Slot, items: tuple[tf.Tensor, ...]) -> Callable[[], Buffer]:
    scan, builder, first = slot.scan, slot.scan.builder, slot.first
    places, rows = builder.ahead(slot.index, scan.scope), scan.stack_of(items[-1])
    steps = builder.build(lambda at: at[1:] - at[:-1], places)
    builder.require(builder.build(lambda by: tf.reduce_all(by > 0) | tf.reduce_all(by < 0), steps))

    def build() -> Buffer:
        if (order := known(places)) is not None and len(order) == known(first.length):
            return first.holding(builder.gathered(rows(), builder.constant(order.argsort())))
        before = first.rows(builder, items[-1].shape)
        update = tf.tensor_scatter_nd_update
        return first.holding(
            builder.build(lambda x, at, y: update(x, at[:, None], y), before, places, rows())
        )

    return build


def _summed(slot: Slot, terms: tuple[Any, ...]) -> Callable[[], Buffer]:
    totals = [sums.of_rows(slot.scan, term) for term in terms]

    def build() -> Buffer:
        found = slot.first
        for total in totals:
            found = found.add(slot.scan.builder, slot.first.holding(total()))
        return found

    return build


def _carried(slot: Slot, buffers: tuple[Buffer, ...]) -> Callable[[], Buffer]:
    slot.variable.next = buffers[-1].stack
    return lambda: slot.first.holding(slot.variable.last)


_ENDINGS: dict[Any, Callable[..., Callable[[], Buffer]]] = {
    _Use.PUSHED: _pushed,
    _Use.POPPED: _popped,
    _Use.SWEPT: _swept,
    _Use.SUMMED: _summed,
    _Use.CARRIED: _carried,
}
