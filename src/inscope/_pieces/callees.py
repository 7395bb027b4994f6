"""What a driver calls in place of a callee: the callee's own driver, if it deserves one."""

from __future__ import annotations

import functools
import types
import weakref
from typing import TYPE_CHECKING, Any

from inscope._compat import functions
from inscope._context import thread
from inscope._pieces import keras_calls
from inscope._pieces.gates import Gate, PieceGate, Plan
from inscope._state import origins
from inscope._state.origins import Origin

if TYPE_CHECKING:
    from inscope._pieces.program import Program

_SEEN_ONCE: Any = object()


def call(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The source that is outlined for a callable that is not a function of the user's."""
    return target(*args, **kwargs)


def drop_our_frames(error: BaseException) -> None:
    entry = error.__traceback__
    while entry and origins.module_origin(entry.tb_frame.f_globals.get("__name__")) is Origin.OURS:
        entry = entry.tb_next
    error.__traceback__ = entry


class Callees:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._by_object: dict[int, Plan | None] = {}

    def find(self, function: Any, gate: Gate, handed: tuple[Any, ...]) -> Any:
        cls = type(function)
        if cls is type or cls is types.BuiltinFunctionType or thread.trace is not None:
            return function
        if cls is types.FunctionType:
            return self._function(function, gate, handed)
        if cls is types.MethodType:
            inner = self.find(function.__func__, gate, handed)
            return function if inner is function.__func__ else cls(inner, function.__self__)
        if cls is functools.partial:
            inner = self.find(function.func, gate, handed)
            is_same = inner is function.func
            return function if is_same else cls(inner, *function.args, **function.keywords)
        method = origins.lookup(cls, "__call__")
        if type(method) is not types.FunctionType or functions.is_compiled(function):
            return function
        if _calls_many(gate, function) and (plan := self._plan_for_object(function)):
            gate.callees[plan] = None
            return functools.partial(_call_through, plan.driving(call), function)
        inner = self._function(method, gate, handed)
        return function if inner is method else types.MethodType(inner, function)

    def _function(self, function: types.FunctionType, gate: Gate, handed: tuple[Any, ...]) -> Any:
        shortcuts = keras_calls.shortcuts_for(function)
        if shortcuts and function in shortcuts.replacements:
            return shortcuts.replacements[function]
        is_wanted = self._program.has_met(function) or (shortcuts and function in shortcuts.leading)
        if not (is_wanted or self._deserves_outline(function, gate, handed)):
            return function
        plan = self._program.plan_of(function)
        if plan is None:
            return function
        if plan.body.rest > 0:
            plan.body.rest -= 1
            return function
        gate.callees[plan] = None
        return plan.driving(function)

    def _deserves_outline(self, function: Any, gate: Gate, handed: tuple[Any, ...]) -> bool:
        """The user's own code always does. Other code does where it leads to the user's."""
        origin = origins.origin_of(function)
        if origin is Origin.OURS or origins.is_trusted(function):
            return False
        if self._program.obstacles.lead_through(function.__code__):
            return True
        if origin is Origin.LIBRARY:
            return False
        if origin is Origin.USER and gate.is_open and gate.usage.largest:
            return True
        wrapped = vars(function).get("__wrapped__")
        return any(map(self._program.is_own, (function, wrapped, *handed)))

    def _plan_for_object(self, target: Any) -> Plan | None:
        """An object that is made for one call, as in `Flatten()(x)`, gets none."""
        key = id(target)
        if key not in self._by_object:
            self._by_object[key] = _SEEN_ONCE
            weakref.finalize(target, self._by_object.pop, key, None).atexit = False
            return None
        if self._by_object[key] is _SEEN_ONCE:
            plan = self._by_object[key] = self._program.new_plan(call)  # type: ignore[arg-type]
            if plan is not None:
                plan.calls_an_object = True
        return self._by_object[key]


def _calls_many(gate: Gate, target: Any) -> bool:
    """Whether a call that stays in Python has other callees too, which may each be a piece.

    In `for layer in layers: x = layer(x)`, one layer with NumPy in it opens the statement for all.
    """
    if not (isinstance(gate, PieceGate) and gate.obstacle and type(target).__weakrefoffset__):
        return False
    if len(gate.objects_called) < 2:
        gate.objects_called.add(id(target))
    return len(gate.objects_called) > 1 and not gate.plan.calls_an_object


def _call_through(driver: Any, target: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return driver(target, args, kwargs)
    except BaseException as error:
        drop_our_frames(error)
        raise
