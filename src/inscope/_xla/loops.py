"""A `While` node as a `Scan`: what each variable is, and how many trips there are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._tuning import counting
from inscope._tuning.functions import Function, Loop
from inscope._xla import changing, sums
from inscope._xla.builder import Builder, Declined, Scope, is_static, known
from inscope._xla.lists import Buffer
from inscope._xla.scan import Scan, Variable

Evaluate = Callable[[Function, Sequence[Any], Scope], list[Any]]
_MOST_TRIPS = 2**31 - 1


def build(
    builder: Builder, evaluate: Evaluate, loop: Loop, firsts: Sequence[Any], outer: Scope
) -> list[Any]:
    """The last value of each variable."""
    (starts,) = evaluate(loop.cond, firsts, outer)
    if known(starts) is not None and not known(starts):
        return list(firsts)
    # What moves out of the body may then count on a first trip.
    builder.require(starts)
    lasts = _run(builder, evaluate, loop, firsts, outer)
    # The condition's last run may fail too.
    builder.require(builder.build(tf.logical_not, *evaluate(loop.cond, lasts, outer)))
    return lasts


def _run(
    builder: Builder, evaluate: Evaluate, loop: Loop, firsts: Sequence[Any], outer: Scope
) -> list[Any]:
    lessons: dict[int, changing.Lesson] = {}
    while True:
        scan = Scan(builder, outer)
        try:
            return _Attempt(scan, evaluate, loop, lessons).run(firsts)
        except changing.Learnt as learnt:
            if learnt.slot.scan is not scan:
                raise
            lessons[learnt.slot.place] = learnt.lesson


class _Attempt:
    def __init__(
        self, scan: Scan, evaluate: Evaluate, loop: Loop, lessons: dict[int, changing.Lesson]
    ) -> None:
        self._scan, self._builder, self._loop, self._lessons = scan, scan.builder, loop, lessons
        self._evaluate = evaluate
        self._counters: dict[int, tuple[tf.Tensor, int]] = {}
        """By the identity of its value in a trip, the first value and the step of each."""
        self._variables: dict[int, Variable] = {}

    def run(self, firsts: Sequence[Any]) -> list[Any]:
        nows = [self._enter(place, first) for place, first in enumerate(firsts)]
        is_counted = self._count_trips(*self._in_a_trip(self._loop.cond, nows))
        nexts = self._in_a_trip(self._loop.body, nows)
        goes_on = None if is_counted else self._in_a_trip(self._loop.cond, nexts)[0]
        for place, variable in self._variables.items():
            self._hand_on(variable, nexts[place])
        lasts = [self._leave(*each) for each in zip(firsts, nows, nexts, strict=True)]
        others = [*self._scan.scope.checks, *([] if goes_on is None else [goes_on])]
        for place, variable in self._variables.items():
            lasts[place] = self._last_of(variable, nexts[place], others)
        self._scan.finish(goes_on)
        return [last() for last in lasts]

    def _in_a_trip(self, function: Function, values: Sequence[Any]) -> list[Any]:
        return self._evaluate(function, values, self._scan.scope)

    def _enter(self, place: int, first: Any) -> Any:
        if counting.is_fixed(self._loop.body, place):
            return first
        if type(first) is Buffer:
            lesson = self._lessons.get(place, changing.Lesson())
            return changing.Changing(changing.Slot(self._scan, place, first, *lesson))
        if not isinstance(first, tf.Tensor):
            raise Declined("one of its variables is not a tensor of numbers")
        if not is_static(first):
            return sums.Terms(starts=(place,))
        is_a_count = first.dtype.is_integer and first.shape.rank == 0
        if is_a_count and (step := counting.increment_of(self._loop.body, place)):
            now = self._counted(first, step, self._scan.trip)
            self._counters[id(now)] = first, step
            return now
        self._variables[place] = self._scan.carry(first)
        return self._variables[place].now

    def _counted(self, first: tf.Tensor, step: int, trips: tf.Tensor) -> tf.Tensor:
        if known(first) == 0 and step == 1 and first.dtype == trips.dtype:
            return trips
        return self._builder.build(lambda x, n: x + step * tf.cast(n, x.dtype), first, trips)

    def _count_trips(self, condition: tf.Tensor) -> bool:
        """Finds the most trips that the counters allow. True if nothing else ends the loop."""
        builder, scan = self._builder, self._scan
        terms = [t for t in _terms(builder, condition) if builder.scope_of(t) is scan.scope]
        counts = [count for count in map(self._trips_allowed_by, terms) if count is not None]
        if counts:
            least = builder.build(lambda *each: tf.reduce_min(tf.stack(each)), *counts)
            builder.require(builder.build(lambda n: (n > 0) & (n <= _MOST_TRIPS), least))
            scan.bound = builder.build(lambda n: tf.cast(tf.maximum(n, 1), tf.int32), least)
        if is_counted := bool(counts) and len(counts) == len(terms):
            scan.scope.trips = scan.bound
        return is_counted

    def _trips_allowed_by(self, term: tf.Tensor) -> tf.Tensor | None:
        """For `counter < limit`, by a step that cannot jump past the end of its type."""
        if term.op.type != "Less" or id(term.op.inputs[0]) not in self._counters:
            return None
        first, step = self._counters[id(term.op.inputs[0])]
        limit = self._builder.outside(term.op.inputs[1], self._scan.scope)
        if limit is None or step < 0 or limit.shape.rank != 0:
            return None
        self._builder.require(self._builder.build(lambda n: n <= n.dtype.max - (step - 1), limit))

        def trips(start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
            return (tf.cast(end, tf.int64) - tf.cast(start, tf.int64) + (step - 1)) // step

        return self._builder.build(trips, first, limit)

    def _hand_on(self, variable: Variable, value: tf.Tensor) -> None:
        if not isinstance(value, tf.Tensor):
            raise Declined("the shape of one of its variables varies")
        if value.shape == variable.now.shape:
            variable.next = value
        elif variable.now.consumers() or self._builder.scope_of(value) is self._scan.scope:
            raise Declined("one of its variables changes shape")

    def _leave(self, first: Any, now: Any, value: Any) -> Callable[[], Any]:
        if type(now) is sums.Terms:
            return sums.after_loop(self._scan, now.starts[0], first, value)
        if type(now) is changing.Changing:
            if type(value) is not changing.Changing or value.slot is not now.slot:
                raise Declined("it puts one list in the place of another")
            return value.leave()
        if id(now) in self._counters:
            return lambda: self._counted(*self._counters[id(now)], self._scan.trips())
        return lambda: now

    def _last_of(
        self, variable: Variable, value: tf.Tensor, others: list[tf.Tensor]
    ) -> Callable[[], tf.Tensor]:
        scan = self._scan
        used = [*others, *(each.next for each in scan.variables if each is not variable)]
        if self._builder.scope_of(value) is not scan.scope:
            is_read = id(variable.now) in scan.kept or any(each is variable.now for each in used)
            if variable.next is not value and is_read:
                raise Declined("one of its variables changes shape")
            return lambda: value
        return sums.move_out(scan, variable, used) or (lambda: variable.last)


def _terms(builder: Builder, condition: tf.Tensor) -> list[tf.Tensor]:
    if condition.op.type != "LogicalAnd":
        return [condition]
    sides = map(builder.original, condition.op.inputs)
    return [term for side in sides for term in _terms(builder, side)]
