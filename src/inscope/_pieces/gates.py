"""What a driver calls before and after each statement, and round each expression.

A gate whose code runs no ops *rests*: the driver counts `rest` down itself, and calls nothing.
"""

from __future__ import annotations

import ast
import itertools
import math
import types
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from inscope._pieces import closures, obstacles, stretches
from inscope._pieces.meter import Reading, meter
from inscope._pieces.piece import NOT_RUN, Piece
from inscope._pieces.unit import Unit
from inscope._pieces.usage import Usage
from inscope.errors import CompileError, Site

if TYPE_CHECKING:
    from inscope._pieces.program import Program

# With the run that follows, each is a prime number of runs, which no `step % n` keeps in step with.
_SHORT_REST, _LONG_REST = 16, 1008
_IDLE_RUNS_BEFORE_REST = 8


class Plan:
    """One outlined function."""

    def __init__(self, program: Program, unit: Unit, namespace: dict[str, Any]) -> None:
        self.program, self.unit = program, unit
        self.namespace = namespace
        """The globals of its pieces."""
        self.is_users = self.has_pieces = True
        """False for a library's function that is outlined only for the sake of its callees."""
        self.is_one_call = False
        self.hands_on = unit.is_module
        """Whether a callee is outlined for being handed one of the user's functions."""
        self.least_ops = program.settings.least_ops
        self.gates: list[PieceGate] = []
        self.body = BodyGate(self)
        self.driver = unit.like

    def driving(self, function: Any) -> types.FunctionType:
        """A function with the driver's code, and all else of `function`'s."""
        driver = types.FunctionType(
            self.driver,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
        )
        driver.__kwdefaults__, driver.__qualname__ = function.__kwdefaults__, function.__qualname__
        return driver

    def holds(self, place: Site) -> bool:
        return any(obstacles.holds(self.unit.like, node, place) for node in self.unit.body)


class Run:
    """One call of a driver."""

    __slots__ = ("marks", "result", "scope")

    def __init__(self, scope: types.FunctionType) -> None:
        self.scope = scope
        """A function whose closure holds the driver's locals."""
        self.marks: dict[Gate, Reading] = {}
        self.result: Any = None

    def take_result(self) -> Any:
        result, self.result = self.result, None
        return result


class Gate:
    node: ast.stmt | ast.expr | None = None

    def __init__(self, plan: Plan) -> None:
        self.plan, self.usage = plan, Usage()
        self.rest = 0
        self.callees: dict[Plan, None] = {}
        self._rested = self._last_seen = 0

    def __reduce__(self) -> tuple[Any, ...]:
        # A driver that is pickled by value is the plain function when it is loaded.
        return types.SimpleNamespace, (), {"rest": math.inf}

    @property
    def is_open(self) -> bool:
        """Whether its code will stay in Python, so that what is inside it is worth compiling."""
        return True

    @property
    def passes(self) -> int:
        """How often its code has run in Python."""
        return self.usage.runs + self._rested - self.rest

    def callee(self, function: Any, *handed: Any) -> Any:
        return self.plan.program.callees.find(function, self, handed)

    def leave(self, run: Run) -> None:
        self._count(run.marks[self])

    def _count(self, before: Reading) -> None:
        usage, now = self.usage, meter.read()
        usage.add(before, now)
        if not usage.largest and usage.runs >= _IDLE_RUNS_BEFORE_REST:
            self._start_rest(now[0] + now[2])

    def _start_rest(self, seen: int) -> None:
        """Rests long only while nothing else runs ops either, and never longer than it has."""
        is_quiet = seen == self._last_seen and self._rested >= _LONG_REST
        self.rest = _LONG_REST if is_quiet else _SHORT_REST
        self._rested += self.rest
        self._last_seen = seen


class BodyGate(Gate):
    """Stands before the body of a function."""

    is_reentered = False
    _under_way = 0

    def begin(self, scope: types.FunctionType) -> Run:
        self.is_reentered |= self._under_way > 0
        self._under_way += 1
        run = Run(scope)
        run.marks[self] = meter.read()
        return run

    def end(self, run: Run) -> None:
        self._under_way -= 1
        self.leave(run)


class LoopGate(Gate):
    """Stands before each trip of a loop."""

    is_tensor_loop = False
    # These are written in C, and so add no frame to a traceback. `chain` asks for an iterator once,
    # and leaves it alone once it has ended, whatever is asked of the chain.
    iterate, take, repeat = itertools.chain, itertools.islice, itertools.repeat
    next = staticmethod(next)

    def spend_rest(self) -> int:
        rest, self.rest = self.rest, 0
        return rest

    def enter(self, run: Run) -> None:
        run.marks[self] = meter.read()

    def steered_by(self, value: Any) -> Any:
        """Is shown a loop's condition, or what it runs over."""
        self.is_tensor_loop = issubclass(type(value), tf.Tensor)
        return value


class PieceGate(Gate):
    """Stands before code that may become a piece."""

    node: ast.stmt | ast.expr

    def __init__(self, plan: Plan, node: ast.stmt | ast.expr) -> None:
        super().__init__(plan)
        self.node = node
        self.piece: Piece | None = None
        """The piece that this code is a part of."""
        self.obstacle: CompileError | str | None = None
        """Why it cannot be compiled."""
        self.next_review = plan.program.settings.least_runs if plan.has_pieces else math.inf
        self.inner: list[PieceGate] = []
        """The gates within its code, at any depth."""
        plan.gates.append(self)

    @property
    def is_open(self) -> bool:
        return self.obstacle is not None or (self.piece is None and not self.usage.is_steady)

    def reached(self) -> list[Plan]:
        """The functions that its code has been seen to call, directly or not."""
        found = list({plan: None for gate in (self, *self.inner) for plan in gate.callees})
        for plan in found:
            callees = {callee: None for gate in plan.gates for callee in gate.callees}
            found += [callee for callee in callees if callee not in found]
        return found

    def _run_piece(self, scope: types.FunctionType) -> Any:
        """The outcome of the piece that starts here, or `NOT_RUN`."""
        while True:
            if self.piece is None and self.usage.runs >= self.next_review:
                stretches.review(self)
            piece = self.piece
            if piece is None or piece.gates[0] is not self:
                return NOT_RUN
            outcome = piece.run(scope)
            if outcome is not NOT_RUN or self.piece is piece:
                return outcome


class StatementGate(PieceGate):
    node: ast.stmt

    def __init__(self, plan: Plan, node: ast.stmt, block: list[StatementGate]) -> None:
        super().__init__(plan, node)
        self.block = block
        self.trip: LoopGate | None = None
        self.is_cut_before = False
        if not closures.is_movable(plan.unit, node):
            self.obstacle = "It yields, or looks at its own frame."

    def enter(self, run: Run) -> int | None:
        """Runs the piece that starts here, and says how many statements after this one it holds,
        or which jump it took. None if the statement is to run in Python."""
        outcome = self._run_piece(run.scope)
        if outcome is NOT_RUN:
            run.marks[self] = meter.read()
            return None
        if type(outcome) is not tuple:
            return outcome  # type: ignore[no-any-return]
        (run.result,) = outcome
        return closures.RETURN

    def leave(self, run: Run) -> None:
        before = run.marks[self]
        if self.trip is not None and self.trip.is_tensor_loop:
            now = meter.read()
            size = now[0] + now[1] - now[3] - (before[0] + before[1] - before[3])
            meter.count_repeats(max(size - self.trip.usage.largest, 0))
        self._count(before)


class ExpressionGate(PieceGate):
    node: ast.expr

    def __init__(self, plan: Plan, node: ast.expr, parent: Gate) -> None:
        super().__init__(plan, node)
        self.parent = parent

    def doze(self) -> bool:
        self.rest -= 1
        return True

    def attempt(self, scope: types.FunctionType) -> tuple[None, Any] | None:
        outcome = self._run_piece(scope)
        return None if outcome is NOT_RUN else (None, outcome[0])

    mark = staticmethod(meter.read)

    def value(self, marked: tuple[Reading | None, Any]) -> Any:
        if marked[0] is not None:
            self._count(marked[0])
        return marked[1]
