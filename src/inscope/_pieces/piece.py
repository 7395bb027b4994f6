"""One stretch as a compiled function: its entries, and what further traces it may afford."""

from __future__ import annotations

import ast
import threading
import types
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from inscope._compat import execution, functions
from inscope._compat.counting import next_tensor_id
from inscope._context import thread
from inscope._dispatch import compiler
from inscope._dispatch.entry import Entry, Miss
from inscope._pieces import closures, cuts, vetting
from inscope._pieces.meter import meter
from inscope._pieces.obstacles import Obstacle
from inscope._pieces.settings import FREE_TRACES
from inscope._tracing.core.sites import site_of
from inscope._tracing.core.switch import rewriter

if TYPE_CHECKING:
    from inscope._pieces.gates import PieceGate

NOT_RUN: Any = object()
"""The outcome of a piece that has done nothing, and leaves its code to Python."""
_HITS_FOR_A_TRACE = 2
_MOST_MISSES = 4
_NO_ENTRY = Miss(-2, "")
_NO_KEYWORDS: dict[str, Any] = {}
_tracing = threading.Lock()


def may_run() -> bool:
    """False while a graph is built, and under `run_functions_eagerly`."""
    is_eager = thread.trace is None and execution.is_eager()
    return is_eager and not functions.run_eagerly_flag.RUN_FUNCTIONS_EAGERLY


class Piece:
    def __init__(self, gates: Sequence[PieceGate]) -> None:
        self.gates, self._plan = gates, gates[0].plan
        self.ops = sum(gate.usage.ops for gate in gates)
        self._size = min(sum(gate.usage.largest for gate in gates), self.ops)
        self.entries: tuple[Entry, ...] = ()
        self.traces = self.hits = 0
        self._misses = 0
        self._hides_from_tape = False
        self._memory = vetting.new_memory()
        self._closure: closures.Closure | None = None
        self._cells: list[int] = []
        self._dead: list[int] = []

    def run(self, scope: types.FunctionType) -> Any:
        """A tuple of the value that it gave, a jump, or how many statements follow its first."""
        if not may_run() or self._gives_way_to_tape():
            return NOT_RUN
        code = (self._closure or self._close_over(scope.__code__.co_freevars)).code
        outcome = types.CellType(None)
        cells = (*(scope.__closure__ or ()), outcome)
        closure = tuple([cells[index] for index in self._cells])
        function = types.FunctionType(code, self._plan.namespace, None, None, closure)
        since = next_tensor_id()
        try:
            has_run = self._call(function)
        finally:
            meter.disregard(since)
        if not has_run:
            return NOT_RUN
        meter.count_piece(self.ops, self._size)
        self._plan.program.graph_ops += self.ops
        for index in self._dead:
            # As Python would have let go of the value that it held before.
            del cells[index].cell_contents
        return outcome.cell_contents or len(self.gates) - 1

    def _gives_way_to_tape(self) -> bool:
        if not self._hides_from_tape or execution.no_tape():
            return False
        reason = "A tape from outside may need the steps inside its tensor loop or branch."
        cuts.everywhere(self.gates, reason)
        return True

    def _close_over(self, names: tuple[str, ...]) -> closures.Closure:
        unit, first = self._plan.unit, self.gates[0].node
        if isinstance(first, ast.expr):
            closure = closures.of_expression(unit, first, names)
        else:
            closure = closures.of_statements(unit, [gate.node for gate in self.gates], names)  # type: ignore[misc]
        rewriter.supply(closure.code, closure.definition)
        self._cells = list(map((*names, closures.OUTCOME).index, closure.code.co_freevars))
        self._dead = list(map(names.index, closure.dead))
        self._closure = closure
        return closure

    def _call(self, function: types.FunctionType) -> bool:
        furthest = _NO_ENTRY
        for entry in self.entries:
            result = entry.call(function, (), _NO_KEYWORDS)
            if result is None:
                self.hits += 1
                return True
            if type(result) is not Miss:
                return False
            if result.progress > furthest.progress:
                furthest = result
        if self._can_afford_trace():
            return self._trace_and_call(function, furthest)
        self._misses += 1
        if self._misses > _MOST_MISSES and not self._has_paid():
            reason = f"It would be traced again and again, since {_cause(furthest)}."
            cuts.round_cause(self.gates, furthest.site, reason)
        return False

    def _unpaid_traces(self) -> int:
        return self.traces + 1 - FREE_TRACES

    def _has_paid(self) -> bool:
        return self.hits >= _HITS_FOR_A_TRACE * self._unpaid_traces()

    def _can_afford_trace(self) -> bool:
        price = self._plan.program.settings.price(self._size) * self._unpaid_traces()
        return self._has_paid() and (self.hits + self._misses) * self.ops >= price

    def _trace_and_call(self, function: types.FunctionType, miss: Miss) -> bool:
        # While one thread traces, the others go on in Python.
        if not _tracing.acquire(blocking=False):
            return False
        try:
            compiled = self._trace(function, miss)
        finally:
            _tracing.release()
        if compiled.has_failed or self._gives_way_to_tape():
            compiled.take_back()
            return False
        try:
            result = compiled.entry.call(function, (), _NO_KEYWORDS) if compiled.entry else miss
            if type(result) is Miss:
                result = compiled.once()(function, (), _NO_KEYWORDS)
            return result is None
        finally:
            compiled.trace.release()

    def _trace(self, function: types.FunctionType, miss: Miss) -> compiler.Compilation:
        program, name = self._plan.program, self._plan.unit.like.co_name
        site = site_of(function.__code__, 0)
        request = compiler.Request(
            program.options, name, site, function, (), _NO_KEYWORDS, False, program.loops
        )
        compiled = compiler.compile_call(request, self._memory)
        self.traces += 1
        program.note_trace(self, _cause(miss) if self.traces > 1 else "it was hot")
        if compiled.refusal is not None:
            cuts.at_obstacle(self.gates, Obstacle.of_refusal(compiled.refusal))
        elif compiled.error is not None:
            cuts.at_obstacle(self.gates, Obstacle.of_exception(compiled.error, name))
        elif compiled.function is not None:
            # With none, this run sets something up, and is left to Python.
            self._hides_from_tape |= vetting.hides_from_tape(compiled.function.graph)
            alive = (entry for entry in self.entries if entry.is_alive)
            self.entries = (*filter(None, [compiled.entry]), *alive)
        return compiled


def _cause(miss: Miss) -> str:
    return "each run makes new variables" if miss is _NO_ENTRY else f"{miss.label} changed"
