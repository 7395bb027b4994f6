"""`for` and `while`: unrolled while Python decides, and one `While` op once a tensor does.

An *outcome* is how a loop stands: None while it runs, `Jump.BREAK`, `(value,)` after a `return`,
or `_EXHAUSTED` when a stream has ended. It may be a choice among those.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import execution, graphs
from inscope._context import MISSING, current, refuse
from inscope._rewrite import Jump
from inscope._rewrite.operators import Block, Scope
from inscope._tracing.core import ops, refusals, retries
from inscope._tracing.core.registers import Register
from inscope._tracing.core.trace import Unreachable
from inscope._tracing.iteration import generators, iterables, iterators, sources
from inscope._tracing.regions import bounds, branches, carrying
from inscope._tracing.regions.loops import FirstTripDiffers, Loop, Trips
from inscope._values import checks, choices, scalars
from inscope._values.standins import Choice, Dynamic

SHORT_LOOP = 64
"""A tensor loop of at most this many trips is unrolled if it cannot be a `While` op."""
MOST_TRIPS_WITH_OPS = 2_000
MOST_TRIPS = 50_000
_MOST_CHAINED = 8
"""Past this many trips that a tensor may cut short, a `range` becomes a tensor loop."""
_EXHAUSTED = object()


@dataclasses.dataclass
class _Budget:
    """Stops a Python loop that would unroll for ever."""

    trips: int = 0
    with_ops: int = 0
    op_count: int = 0

    def spend(self) -> None:
        count = graphs.op_count(graphs.default_graph())
        self.trips += 1
        self.with_ops += count != self.op_count
        self.op_count = count
        if self.with_ops > MOST_TRIPS_WITH_OPS:
            refuse("unrolling", f"This loop adds ops on more than {MOST_TRIPS_WITH_OPS} trips.")
        if self.trips > MOST_TRIPS:
            refuse("unrolling", f"This loop runs more than {MOST_TRIPS} trips in Python.")

    def is_hopeless(self, left: int) -> bool:
        """Whether many trips have added ops, and `left` more like them would be too many."""
        return (
            self.with_ops > SHORT_LOOP and left * self.with_ops > self.trips * MOST_TRIPS_WITH_OPS
        )


def is_none(signal: Any) -> Any:
    if type(signal) is not Choice or type(signal := choices.narrow(signal)) is not Choice:
        return signal is None
    return choices.where(signal, lambda option: option is None)


def then(signal: Any, rest: Callable[[], Any], scope: Scope | None) -> Any:
    if signal is None:
        return rest()
    return branches.choose(is_none(signal), rest, lambda: choices.narrow(signal), scope)


def returned(signal: Any) -> Any:
    """The result of a function whose body gave `signal`."""
    if type(signal) is tuple:
        return signal[0]
    return choices.mapped(signal, lambda option: None if option is None else option[0])


def _without(signal: Any, *dropped: Any) -> Any:
    if signal is None:
        return None
    return choices.mapped(signal, lambda s: None if any(s is d for d in dropped) else s)


def _finish(outcome: Any, orelse: Block | None, scope: Scope | None) -> Any:
    outcome = _without(outcome, _EXHAUSTED)
    if orelse is None:
        return _without(outcome, Jump.BREAK)
    return branches.choose(is_none(outcome), orelse, lambda: _without(outcome, Jump.BREAK), scope)


def for_(
    iterable: Any, body: Callable[[Any], Any], orelse: Block | None, scope: Scope | None
) -> Any:
    iterable = branches.resolve(iterable)
    if type(iterable) is Choice:
        return branches.split(iterable, lambda option: for_(option, body, orelse, scope), scope)

    def trip(item: Any) -> Any:
        return _without(body(item), Jump.CONTINUE)

    if generators.must_drive(iterable):
        return _finish(generators.drive(iterable, trip, scope), orelse, scope)
    outcome = None
    with iterables.pieces(iterable) as pieces:
        for piece in pieces:
            if type(piece) is range:
                outcome = _over_range(piece, trip, scope, outcome)
            elif isinstance(piece, sources.LoopSource):
                outcome = _over_source(piece, trip, scope, outcome)
            else:
                outcome = _unrolled(piece, trip, scope, outcome)
    return _finish(outcome, orelse, scope)


def _unrolled(
    items: Iterator[Any], trip: Callable[..., Any], scope: Scope | None, outcome: Any
) -> Any:
    budget, ended = _Budget(), False

    def advance() -> Any:
        nonlocal ended
        item = refusals.as_python(next, items, MISSING)
        ended = item is MISSING
        return None if ended else trip(item)

    while not ended and outcome is None:
        budget.spend()
        outcome = advance()
    while not ended and is_none(outcome) is not False:
        budget.spend()
        if outcome is not None:
            iterators.spoil(items)
        outcome = then(outcome, advance, scope)
    return outcome


def _over_range(numbers: range, trip: Callable[..., Any], scope: Scope | None, outcome: Any) -> Any:
    budget, may_loop, refusal = _Budget(), True, None
    for index, number in enumerate(numbers):
        if is_none(outcome) is False:
            break
        rest = numbers[index:]
        if may_loop and _is_better_looped(len(rest), outcome, budget):
            may_loop, current().is_approximate = False, True
            with retries.or_else() as refusal:
                source = sources.Range(rest.start, rest.stop, rest.step)
                return _tensor_for(source, trip, scope, outcome)
        if refusal and outcome is not None and budget.is_hopeless(len(rest)):
            retries.refuse_after_all(refusal[0])
        budget.spend()
        outcome = then(outcome, lambda number=number: trip(number), scope)  # type: ignore[misc]
    return outcome


def _is_better_looped(left: int, outcome: Any, budget: _Budget) -> bool:
    """Once a tensor may have ended the loop, unrolling makes nothing more known."""
    if outcome is not None:
        return left > _MOST_CHAINED
    return budget.is_hopeless(left) if current().memory.exact else left > MOST_TRIPS_WITH_OPS


def _over_source(
    source: sources.LoopSource, trip: Callable[..., Any], scope: Scope | None, outcome: Any
) -> Any:
    if is_none(outcome) is False:
        return outcome
    limit = source.static_limit()
    if limit is None or (limit > SHORT_LOOP and not source.must_unroll):
        return _tensor_for(source, trip, scope, outcome)
    if limit and not source.must_unroll:
        with retries.or_else():
            return _tensor_for(source, trip, scope, outcome)
    body = sources.Body(trip, _ended, scope)
    for index in range(limit):
        outcome = then(outcome, lambda i=index: source.checked_step(i, body), scope)  # type: ignore[misc]
    return outcome


def _ended() -> Any:
    return _EXHAUSTED


def _tensor_for(
    source: sources.LoopSource, trip: Callable[..., Any], scope: Scope | None, outcome: Any
) -> Any:
    index, state = Register(tf.constant(0)), Register(outcome)
    count = source.count
    most = count.tensor if type(count) is Dynamic else count

    def test() -> Any:
        running = is_none(state.get())
        in_range = most is None or index.get() < most
        if running is True or in_range is True:
            return scalars.exact_tensor(running, bool) if in_range is True else in_range
        return tf.logical_and(in_range, scalars.exact_tensor(running, bool))

    def step() -> None:
        position = index.get()
        state.put(source.step(Dynamic(position, int), sources.Body(trip, _ended, scope)))
        index.put(position + 1)

    def trips() -> Trips:
        known = type(count) is int and outcome is None and not source.may_end_early
        return Trips(
            most, count if known and not loop.carries(state) else None, known and count > 0
        )

    loop = Loop(test, step, trips, scope)
    _run(loop, [index, *source.registers()])
    return state.get()


def _run(loop: Loop, registers: list[Any]) -> None:
    loop.expect([*registers, *(carrying.cells_of(loop.scope[0]) if loop.scope else ())])
    try:
        loop.run()
    except FirstTripDiffers:
        branches.choose(Dynamic(loop.test(), bool), loop.step, lambda: None, loop.scope)
        most = loop.trips().most
        _run(Loop(loop.test, loop.step, lambda: Trips(most), loop.scope, is_peeled=True), registers)
    except (Exception, Unreachable) as error:
        _raise_on_first_trip(loop, error)


def _raise_on_first_trip(loop: Loop, error: BaseException) -> None:
    """A body that always raises runs once at most, which makes the loop a branch."""

    def first_trip() -> None:
        loop.step()
        refuse("caught-at-run-time", f"A later trip of this loop raises {error!r}.")

    branches.choose(Dynamic(loop.test(), bool), first_trip, lambda: None, loop.scope)


def while_(
    test: Callable[[], Any], body: Callable[[], Any], orelse: Block | None, scope: Scope | None
) -> Any:
    compared: list[Any] = []

    def condition() -> Any:
        nonlocal compared
        with bounds.comparisons_in_condition() as compared:
            return ops.truth(test())

    def trip() -> Any:
        return _without(body(), Jump.CONTINUE)

    budget, outcome = _Budget(), None
    while (goes := _goes_on(outcome, condition, scope)) is True:
        budget.spend()
        outcome = trip()
    if goes is not False:
        outcome = tensor_while(goes, condition, trip, scope, outcome, bounds.guess(compared))
    return _finish(outcome, orelse, scope)


def _goes_on(outcome: Any, condition: Callable[[], Any], scope: Scope | None) -> Any:
    return branches.choose(is_none(outcome), condition, lambda: False, scope)


def tensor_while(
    goes: Any,
    condition: Callable[..., Any],
    trip: Callable[..., Any],
    scope: Scope | None,
    outcome: Any,
    bound: Any,
) -> Any:
    """The condition is computed at the end of each trip, where it may change state too."""
    go, state = Register(scalars.exact_tensor(goes, bool)), Register(outcome)

    def step() -> None:
        state.put(trip())
        go.put(scalars.exact_tensor(_goes_on(state.get(), condition, scope), bool))

    def trips() -> Trips:
        # The bound is a guess, so it is used only where it is needed, and is then checked.
        is_needed = loop.grows_lists() or not execution.no_tape()
        return Trips(loop.declared_bound or (bound if is_needed else None))

    loop = Loop(go.get, step, trips, scope)
    _run(loop, [go])
    if trips().most is not None:
        checks.require(~go.get(), "Under XLA, this loop ran past its bound.")
    return state.get()
