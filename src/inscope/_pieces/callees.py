"""What a driver calls in place of a callee: the callee's own driver, if it deserves one."""

from __future__ import annotations

import abc
import functools
import types
from typing import TYPE_CHECKING, Any

from inscope._compat import functions
from inscope._context import thread
from inscope._pieces import calls, keras_calls
from inscope._pieces.gates import Gate
from inscope._state import origins
from inscope._state.origins import Origin

if TYPE_CHECKING:
    from inscope._pieces.program import Program


class Callees:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._calls = calls.Calls(program)

    def find(self, function: Any, gate: Gate, handed: tuple[Any, ...]) -> Any:
        cls = type(function)
        if cls is types.BuiltinFunctionType or thread.trace is not None:
            return function
        if cls is type or cls is abc.ABCMeta:
            return self._class(function, gate)
        if cls is types.FunctionType:
            inner = self._function(function, gate, handed)
            return self._calls.of_function(function, gate) if inner is function else inner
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
        inner = self._function(method, gate, handed)
        whole = self._calls.of_object(function, gate, has_driver=inner is not method)
        return (
            types.MethodType(inner, function)
            if whole is function and inner is not method
            else whole
        )

    def _class(self, cls: Any, gate: Gate) -> Any:
        initialize = origins.lookup(cls, "__init__")
        if cls.__new__ is not object.__new__ or not self._program.is_own(initialize):
            return cls
        driver = self._function(initialize, gate, ())
        return cls if driver is initialize else functools.partial(_construct, driver, cls)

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
        if calls.uses_up_an_argument(gate):
            self._program.obstacles.add_function(function.__code__)
        if self._program.obstacles.lead_through(function.__code__):
            return True
        if origin is Origin.LIBRARY:
            return False
        if origin is Origin.USER and gate.is_open and gate.usage.largest:
            return True
        wrapped = vars(function).get("__wrapped__")
        return any(map(self._program.is_own, (function, wrapped, *handed)))


def _construct(driver: Any, cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        made = object.__new__(cls)
        if (result := driver(made, *args, **kwargs)) is not None:
            raise TypeError(f"__init__() should return None, not {type(result).__name__!r}")
    except BaseException as error:
        calls.drop_our_frames(error)
        raise
    return made
