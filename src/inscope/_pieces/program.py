"""The functions that one `compile` has outlined, and which callees join them."""

from __future__ import annotations

import collections
import contextlib
import functools
import logging
import types
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._context import thread
from inscope._pieces import keras_calls, outliner
from inscope._pieces.gates import Gate, Plan
from inscope._pieces.obstacles import Obstacles
from inscope._pieces.piece import Piece
from inscope._pieces.settings import Settings
from inscope._pieces.unit import Unit
from inscope._rewrite import RewriteError
from inscope._rewrite.rewriter import CodeMap
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.core.switch import rewriter
from inscope.errors import Site

logger = logging.getLogger("inscope")
_LEAST_OPS_IN_KERAS = 6
"""Keras's own bookkeeping, of an op or two, is left alone."""
_MOST_CAUSES = 200

programs: dict[tuple[str, Site | None], Program] = {}
"""The latest program of each name and place, for `explain`."""
drivers: CodeMap[weakref.ref[Program]] = CodeMap()


class Program:
    def __init__(self, name: str, site: Site | None, settings: Settings) -> None:
        self.name, self.site, self.settings = name, site, settings
        self.options = tf.function(lambda: None, jit_compile=settings.jit_compile or None)
        """A `tf.function` whose options each piece is compiled with."""
        self.obstacles = Obstacles()
        self.plans: list[Plan] = []
        self.roots: list[Plan] = []
        """Those that the program starts in."""
        self.graph_ops = self.traces = 0
        self.causes: collections.deque[str] = collections.deque(maxlen=_MOST_CAUSES)
        self._own_packages: set[str] = set()
        self._by_code: CodeMap[Plan | None] = CodeMap()
        programs[name, site] = self

    @property
    def calls(self) -> int:
        if any(plan.unit.is_module for plan in self.roots):
            return 1
        return sum(plan.body.passes for plan in self.roots)

    def release(self) -> None:
        """Lets go of the graphs and drivers. No collection would: it cannot see through code."""
        self._by_code = CodeMap()
        for plan in self.plans:
            plan.driver = plan.unit.like
            for piece in filter(None, (gate.piece for gate in plan.gates)):
                piece.entries = ()

    def note_trace(self, piece: Piece, cause: str) -> None:
        cause = f"line {piece.gates[0].node.lineno}: {cause}"
        self.traces += 1
        self.causes.append(cause)
        logger.debug("Traced a piece of %s at %s", self.name, cause)

    def add_root(self, plan: Plan) -> None:
        self.roots.append(plan)
        self._own_packages.add(_package_of(plan.namespace))

    def root(self, function: Any) -> types.FunctionType | None:
        """A function like `function` that runs in pieces. None if it cannot be outlined."""
        code = function.__code__
        plan = self._by_code[code] if code in self._by_code else self._outline(function)
        if plan is not None and plan not in self.roots:
            self.add_root(plan)
        return _driving(plan, function) if plan else None

    def callee(self, function: Any, gate: Gate, handed: tuple[Any, ...]) -> Any:
        """What a driver calls in place of `function`. It adds no frame to the stack."""
        cls = type(function)
        if cls is types.FunctionType:
            return self._function(function, gate, handed)
        if cls is types.MethodType:
            inner = self.callee(function.__func__, gate, handed)
            return function if inner is function.__func__ else cls(inner, function.__self__)
        if cls is functools.partial:
            inner = self.callee(function.func, gate, handed)
            is_same = inner is function.func
            return function if is_same else cls(inner, *function.args, **function.keywords)
        if cls is type or cls is types.BuiltinFunctionType:
            return function
        method = origins.lookup(cls, "__call__")
        inner = (
            self._function(method, gate, handed) if type(method) is types.FunctionType else method
        )
        return function if inner is method else types.MethodType(inner, function)

    def _function(self, function: types.FunctionType, gate: Gate, handed: tuple[Any, ...]) -> Any:
        code = function.__code__
        if thread.trace is not None:
            return function
        shortcuts = keras_calls.shortcuts_for(function)
        if shortcuts is not None and function in shortcuts.replacements:
            return shortcuts.replacements[function]
        if code in self._by_code:
            plan = self._by_code[code]
        elif (shortcuts is not None and function in shortcuts.leading) or self._deserves_outline(
            function, gate, handed
        ):
            plan = self._outline(function)
        else:
            return function
        if plan is None:
            return function
        if plan.body.rest > 0:
            plan.body.rest -= 1
            return function
        gate.callees[plan] = None
        return _driving(plan, function)

    def _deserves_outline(self, function: Any, gate: Gate, handed: tuple[Any, ...]) -> bool:
        """The user's own code always does. Other code does where it leads to the user's."""
        origin = origins.origin_of(function)
        if origin is Origin.OURS or origins.is_trusted(function):
            return False
        if self.obstacles.lead_through(function.__code__):
            return True
        if origin is Origin.LIBRARY:
            return False
        if origin is Origin.USER and gate.is_open and gate.usage.largest:
            return True
        return any(map(self._is_own, (function, vars(function).get("__wrapped__"), *handed)))

    def _is_own(self, function: Any) -> bool:
        """Whether a function is the user's, and not part of some other installed package."""
        if type(function) is not types.FunctionType:
            return False
        if origins.origin_of(function) is not Origin.USER:
            return False
        is_in_root_package = _package_of(function.__globals__) in self._own_packages
        return is_in_root_package or not is_installed(function.__code__.co_filename)

    def _outline(self, function: types.FunctionType) -> Plan | None:
        code, plan = function.__code__, None
        if code not in drivers and not rewriter.is_rewritten(code):
            plan = self._plan_for(function)
        self._by_code[code] = plan
        return plan

    def _plan_for(self, function: types.FunctionType) -> Plan | None:
        try:
            with without_warnings():
                definition = rewriter.definition_of(function)
            plan = Plan(self, Unit.of_function(function, definition), function.__globals__)
        except (RewriteError, RecursionError):
            return None
        if origins.origin_of(function) is not Origin.USER:
            _treat_as_library(plan, self.obstacles.lead_through(function.__code__))
        plan.hands_on = not self._is_own(function) and bool(self.roots)
        if not self.add(plan):
            return None
        rewriter.supply(plan.driver, definition)
        return plan

    def add(self, plan: Plan) -> bool:
        """Writes the driver. False if it would be nested more deeply than Python allows."""
        try:
            with without_warnings():
                plan.driver = outliner.outline(plan)
        except (SyntaxError, RecursionError):
            return False
        self.plans.append(plan)
        drivers[plan.driver] = weakref.ref(self)
        return True


@contextlib.contextmanager
def without_warnings() -> Iterator[None]:
    """Python gave its warnings about this source when it first compiled it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _treat_as_library(plan: Plan, leads_to_obstacle: bool) -> None:
    """Keras's training step is compiled round the user's code. Other libraries only lead to it."""
    package = _package_of(plan.namespace)
    plan.is_users = False
    plan.has_pieces = origins.module_origin(package) is Origin.OURS
    if package in origins.KERAS_PACKAGES and leads_to_obstacle and not plan.unit.globals:
        plan.has_pieces = True
        plan.least_ops = _LEAST_OPS_IN_KERAS
    # The tracer tells whose a function is by this name, and must trace a piece as the user's.
    plan.namespace = {**plan.namespace, "__name__": f"<{plan.namespace['__name__']}>"}


def _package_of(namespace: dict[str, Any]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def is_installed(filename: str) -> bool:
    return "site-packages" in filename or "dist-packages" in filename


def _driving(plan: Plan, function: types.FunctionType) -> types.FunctionType:
    driver = types.FunctionType(
        plan.driver,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    driver.__kwdefaults__, driver.__qualname__ = function.__kwdefaults__, function.__qualname__
    return driver
