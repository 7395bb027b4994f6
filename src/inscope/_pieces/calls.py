"""A call as a piece by itself, once Python has computed its callee and its arguments.

In `optimizer.apply(tape.gradient(loss, weights), weights)` only an argument must stay in Python.
In `for layer in layers: x = layer(x)` only one of the layers may have to.
"""

from __future__ import annotations

import functools
import types
import weakref
from typing import TYPE_CHECKING, Any

from inscope._pieces.gates import Gate, PieceGate, Plan
from inscope._pieces.settings import LEAST_OPS_IN_LIBRARY
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.calls import tape_hooks
from inscope.errors import CompileError

if TYPE_CHECKING:
    from inscope._pieces.program import Program

_SEEN_ONCE: Any = object()


def call(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The source that is outlined for such a call."""
    return target(*args, **kwargs)


def drop_our_frames(error: BaseException) -> None:
    entry = error.__traceback__
    while entry and origins.module_origin(entry.tb_frame.f_globals.get("__name__")) is Origin.OURS:
        entry = entry.tb_next
    error.__traceback__ = entry


def uses_up_an_argument(gate: Gate) -> bool:
    """Whether this call cannot be a piece, though its callee may be one after its first lines.

    `apply_gradients` first makes a list of the `zip` that it is given, and `minimize` asks a tape.
    """
    obstacle = gate.obstacle if isinstance(gate, PieceGate) and gate.plan.is_one_call else None
    if not isinstance(obstacle, CompileError):
        return False
    asks_tape = any(frame.module == tape_hooks.__name__ for frame in obstacle.frames)
    return asks_tape or obstacle.kind == "outside-iterator"


class Calls:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._plans: dict[tuple[Gate, int], Plan | None] = {}
        self._first_objects: dict[Gate, int | None] = {}

    def of_function(self, function: types.FunctionType, gate: Gate) -> Any:
        is_library = origins.origin_of(function) is Origin.LIBRARY
        is_wanted = _stays_in_python(gate) and _runs_enough(gate) and is_library
        return self._as_piece(function, gate) if is_wanted else function

    def of_object(self, target: Any, gate: Gate, has_driver: bool) -> Any:
        """An object with a driver is a piece only at a call that has other callees too."""
        if not (_stays_in_python(gate) and type(target).__weakrefoffset__):
            return target
        if self._first_objects.setdefault(gate, id(target)) != id(target):
            self._first_objects[gate] = None
        is_only_one = self._first_objects[gate] is not None
        is_left = is_only_one and (has_driver or not _runs_enough(gate))
        return target if is_left else self._as_piece(target, gate)

    def _as_piece(self, target: Any, gate: Gate) -> Any:
        plan = self._plan_for(target, gate)
        if plan is None:
            return target
        if plan.body.rest > 0:
            plan.body.rest -= 1
            return target
        gate.callees[plan] = None
        return functools.partial(_call_through, plan.driving(call), target)

    def _plan_for(self, target: Any, gate: Gate) -> Plan | None:
        """An object that is made for one call, as in `Flatten()(x)`, gets none."""
        key = gate, id(target)
        if key not in self._plans:
            self._plans[key] = _SEEN_ONCE
            weakref.finalize(target, self._plans.pop, key, None).atexit = False
            return None
        if self._plans[key] is _SEEN_ONCE:
            plan = self._plans[key] = self._program.new_plan(call)  # type: ignore[arg-type]
            if plan is not None:
                plan.is_one_call = True
                # The layers of a stack are small, and are most of its ops together.
                if self._first_objects.get(gate, 0) is not None:
                    plan.least_ops = LEAST_OPS_IN_LIBRARY
        return self._plans[key]


def _stays_in_python(gate: Gate) -> bool:
    if not isinstance(gate, PieceGate) or gate.plan.is_one_call or not gate.plan.has_pieces:
        return False
    return gate.is_open


def _runs_enough(gate: Gate) -> bool:
    return isinstance(gate, PieceGate) and gate.usage.largest >= LEAST_OPS_IN_LIBRARY


def _call_through(driver: Any, target: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return driver(target, args, kwargs)
    except BaseException as error:
        drop_our_frames(error)
        raise
