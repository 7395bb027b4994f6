"""The base of the translator: where generated statements go, and how variables are reached.

The translator is built in layers, each a subclass of the one before: `Emitter`, `Expressions`,
`Conditions`, `Statements`, `ControlFlow`, `FunctionTranslator`. An instance serves one function.
"""

from __future__ import annotations

import ast
import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from inscope._rewrite import nodes
from inscope._rewrite.liveness import Names
from inscope._rewrite.summary import Summarizer
from inscope._rewrite.variables import Variables


class FunctionName(NamedTuple):
    plain: str
    qualified: str


class Unit:
    """What the translation of a function shares with that of the functions inside it."""

    def __init__(self, summarizer: Summarizer, free_variables: tuple[str, ...]) -> None:
        self.summarizer = summarizer
        self.free_variables = free_variables
        self.function_names: dict[str, tuple[str, str]] = {}
        # The variables of every function met so far, which include those around the current one.
        self.scoped_names = set(free_variables)
        self._numbers = itertools.count(1)

    def fresh(self, purpose: str) -> str:
        """A name that no source text can spell."""
        return f"<{purpose}·{next(self._numbers)}>"

    def fresh_function(self, shown_as: FunctionName) -> str:
        name = self.fresh("function")
        self.function_names[name] = shown_as
        return name


class Emitter:
    def __init__(self, unit: Unit, name: FunctionName, variables: Variables) -> None:
        self.unit = unit
        self.name = name
        self.variables = variables
        unit.scoped_names |= variables.locals
        self.summarizer = unit.summarizer
        self.mangle = unit.summarizer.mangle
        # What a `super()` without arguments is about.
        self.receiver = variables.first_parameter
        self.in_own_frame = True
        self.output: list[ast.stmt] = []

    def emit(self, statement: ast.stmt) -> None:
        self.output.append(statement)

    def hold(self, value: ast.expr) -> ast.Name:
        """Evaluates `value` now, into a temporary that only the current frame sees."""
        name = self.unit.fresh("value")
        self.emit(nodes.assign(value, name, value))
        return nodes.at(value, ast.Name(name, nodes.LOAD))

    def release(self, held: Sequence[ast.Name]) -> None:
        """Drops temporaries, so that objects are freed as early as in the original."""
        if held:
            self.emit(nodes.unbind(held[0], *[temporary.id for temporary in held]))

    @contextlib.contextmanager
    def suite(self, *, own_function: bool = False) -> Iterator[list[ast.stmt]]:
        """Collects what is emitted meanwhile."""
        saved = self.output, self.in_own_frame
        self.output = []
        self.in_own_frame = self.in_own_frame and not own_function
        yield self.output
        self.output, self.in_own_frame = saved

    def define_block(
        self, where: ast.AST, body: list[ast.stmt], binds: Names, *parameters: str
    ) -> ast.expr:
        """Emits a function that shares the variables `binds`, and gives its name."""
        variables = self.variables
        if variables.reads_frame:
            binds = binds | variables.locals
        declarations = self.declare(where, binds & variables.globals, binds - variables.globals)
        name = self.unit.fresh_function(self.name)
        signature = nodes.parameters(where, *parameters)
        self.emit(nodes.function(where, name, signature, declarations + body))
        return nodes.read(where, name)

    def declare(self, where: ast.AST, globals_: Names, nonlocals: Names) -> list[ast.stmt]:
        declarations = ast.Global(sorted(globals_)), ast.Nonlocal(sorted(nonlocals))
        return [nodes.at(where, node) for node in declarations if node.names]

    def scope(self, where: ast.AST, parts: Iterable[ast.AST], live: Names) -> ast.expr | None:
        """The locals that `parts` bind, split into the live and the dead."""
        bound = self.summarizer.of_all(parts).binds & self.variables.locals
        if not bound:
            return None
        dead = bound - live - self.variables.always_live
        return nodes.pack(where, [nodes.cells(where, bound - dead), nodes.cells(where, dead)])

    def load(self, where: ast.AST, name: str) -> ast.expr:
        """A *name* is a function to compile, so it is used only where nothing else will do."""
        value, variables = nodes.read(where, name), self.variables
        if self.is_global(name):
            return nodes.operator(where, "load_global", name)
        if name in variables.may_be_unbound:
            return nodes.operator(where, "local", nodes.delay(value))
        if name in variables.guarded:
            return nodes.operator(where, "bound_local", value, name)
        if name in variables.locals or name == "__debug__":
            return value
        return nodes.operator(where, "load", nodes.delay(value))

    def is_global(self, name: str) -> bool:
        """False for some globals too: those that have a namesake among the variables."""
        return name not in self.unit.scoped_names and name != "__debug__"

    def store_declared(self, where: ast.AST, name: str, value: ast.expr) -> ast.expr:
        return nodes.operator(where, "store", nodes.delay(nodes.read(where, name)), value)

    def store(self, where: ast.AST, name: str, value: ast.expr) -> None:
        if name in self.variables.declared:
            self.emit(nodes.discard(self.store_declared(where, name, value)))
        else:
            self.emit(nodes.assign(where, name, value))

    def delete(self, where: ast.AST, name: str) -> None:
        if name in self.variables.declared:
            variable = nodes.delay(nodes.read(where, name))
            self.emit(nodes.discard(nodes.operator(where, "delete", variable)))
            return
        if not self.in_own_frame:
            # For an unbound local, `del` in a block would raise the wrong kind of NameError.
            self.emit(nodes.discard(self.load(where, name)))
        self.emit(nodes.unbind(where, name))
