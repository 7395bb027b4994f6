"""The functions that one `compile` has outlined."""

from __future__ import annotations

import collections
import contextlib
import logging
import types
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._dispatch import records
from inscope._pieces import outliner
from inscope._pieces.callees import Callees
from inscope._pieces.gates import Plan
from inscope._pieces.obstacles import Obstacles
from inscope._pieces.piece import Piece
from inscope._pieces.settings import LEAST_OPS_IN_LIBRARY, Settings
from inscope._pieces.unit import Unit
from inscope._rewrite import RewriteError
from inscope._rewrite.rewriter import CodeMap
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.core import sites
from inscope._tracing.core.switch import rewriter
from inscope.errors import Site

logger = logging.getLogger("inscope")
_MOST_CAUSES = 200

programs: dict[tuple[str, Site | None], Program] = {}
"""The latest program of each name and place, for `explain`."""
drivers: CodeMap[weakref.ref[Program]] = CodeMap()


class Program:
    def __init__(self, name: str, site: Site | None, settings: Settings) -> None:
        self.name, self.site, self.settings = name, site, settings
        self.options = tf.function(lambda: None, jit_compile=settings.jit_compile or None)
        """A `tf.function` whose options each piece is compiled with."""
        self.obstacles, self.callees = Obstacles(), Callees(self)
        self.plans: list[Plan] = []
        self.roots: list[Plan] = []
        """Those that the program starts in."""
        self.graph_ops = self.traces = 0
        self.causes: collections.deque[str] = collections.deque(maxlen=_MOST_CAUSES)
        self.loops = records.Loops()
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
        self._by_code, self.callees = CodeMap(), Callees(self)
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
        plan = self.plan_of(function)
        if plan is not None and plan not in self.roots:
            self.add_root(plan)
        return plan.driving(function) if plan else None

    def is_own(self, function: Any) -> bool:
        """Whether a function is the user's, and not part of some other installed package."""
        if type(function) is not types.FunctionType:
            return False
        if origins.origin_of(function) is not Origin.USER:
            return False
        is_in_root_package = _package_of(function.__globals__) in self._own_packages
        return is_in_root_package or not sites.is_installed(function.__code__.co_filename)

    def has_met(self, function: types.FunctionType) -> bool:
        return function.__code__ in self._by_code

    def plan_of(self, function: types.FunctionType) -> Plan | None:
        code = function.__code__
        if code not in self._by_code:
            is_generated = code in drivers or rewriter.is_rewritten(code)
            self._by_code[code] = None if is_generated else self.new_plan(function)
        return self._by_code[code]

    def new_plan(self, function: types.FunctionType) -> Plan | None:
        try:
            with without_warnings():
                definition = rewriter.definition_of(function)
            plan = Plan(self, Unit.of_function(function, definition), function.__globals__)
        except (RewriteError, RecursionError):
            return None
        if origins.origin_of(function) is not Origin.USER:
            _treat_as_library(plan, self.obstacles.lead_through(function.__code__))
        plan.hands_on = not self.is_own(function) and bool(self.roots)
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
        plan.least_ops = LEAST_OPS_IN_LIBRARY
    # The tracer tells whose a function is by this name, and must trace a piece as the user's.
    plan.namespace = {**plan.namespace, "__name__": f"<{plan.namespace['__name__']}>"}


def _package_of(namespace: dict[str, Any]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]
