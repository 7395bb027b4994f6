"""Writes a piece's code: some statements, or an expression, as a closure over a driver's locals.

Values go in and out through cells, which the tracer treats as any other state. So nothing is
converted, as a function's arguments and results would be.
"""

from __future__ import annotations

import ast
import dataclasses
import types
from collections.abc import Collection, Sequence
from typing import Any

from inscope._pieces.unit import Copier, Unit
from inscope._rewrite import nodes
from inscope._rewrite.source import Definition

OUTCOME = "<outcome>"
"""The cell that tells how a piece ended: None, `BREAK`, `CONTINUE`, or a tuple of its result."""
RETURN, BREAK, CONTINUE = -1, -2, -3
_UNMOVABLE = (ast.NamedExpr, ast.Await)


@dataclasses.dataclass(frozen=True)
class Closure:
    code: types.CodeType
    definition: Definition
    dead: frozenset[str]
    """The driver's locals that the piece binds, and that nothing reads afterwards."""


def is_movable(unit: Unit, node: ast.AST) -> bool:
    summary = unit.summarizer.of(node)
    if isinstance(node, ast.expr) and any(isinstance(n, _UNMOVABLE) for n in ast.walk(node)):
        return False
    return not (summary.yields or summary.reads_frame)


def declarations(
    where: ast.AST, globals_: Collection[str], nonlocals: Collection[str]
) -> list[ast.stmt]:
    kinds = ((ast.Global, globals_), (ast.Nonlocal, nonlocals))
    return [nodes.at(where, kind(sorted(names))) for kind, names in kinds if names]


def of_expression(unit: Unit, node: ast.expr, cells: Collection[str]) -> Closure:
    body = [nodes.assign(node, OUTCOME, nodes.pack(node, [node]))]
    return _closure(unit, [*declarations(node, frozenset(), {OUTCOME}), *body], cells, frozenset())


def of_statements(unit: Unit, body: Sequence[ast.stmt], cells: Collection[str]) -> Closure:
    summary, last = unit.summarizer.of_all(body), body[-1]
    live = unit.liveness.after[last] | unit.liveness.read_first(body) | unit.always_live
    dead = (summary.binds & unit.locals) - live
    shared = summary.binds - dead - unit.globals
    if summary.jumps:
        shared |= {OUTCOME}
        ending = nodes.assign(last, OUTCOME, nodes.literal(last, None))
        body = [*map(_Jumps().visit, body), ending]
    heading = declarations(body[0], summary.binds & unit.globals, shared)
    return _closure(unit, [*heading, *body], cells, dead)


def _closure(
    unit: Unit, body: list[ast.stmt], cells: Collection[str], dead: frozenset[str]
) -> Closure:
    definition = unit.define(nodes.NO_PARAMETERS, body)
    code = unit.compile(definition, [*cells, OUTCOME], {})
    return Closure(code, Definition(definition, unit.owner), dead)


class _Jumps(Copier):
    """Turns each jump that leaves the piece into a `return` that says which jump it was."""

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        return _leaving(node, nodes.pack(node, [node.value or nodes.literal(node, None)]))

    def visit_Break(self, node: ast.stmt) -> ast.stmt:
        return _leaving(node, nodes.literal(node, BREAK))

    def visit_Continue(self, node: ast.stmt) -> ast.stmt:
        return _leaving(node, nodes.literal(node, CONTINUE))

    def visit_For(self, node: ast.For | ast.While) -> ast.stmt:
        body = _Returns().field(node.body)
        return nodes.replace(node, body=body, orelse=self.field(node.orelse))

    visit_While = visit_For


class _Returns(Copier):
    def visit_Return(self, node: ast.Return) -> Any:
        return _Jumps().visit(node)


def _leaving(node: ast.stmt, outcome: ast.expr) -> ast.stmt:
    body = [nodes.assign(node, OUTCOME, outcome), nodes.at(node, ast.Return(None))]
    return nodes.at(node, ast.If(nodes.literal(node, True), body, []))
