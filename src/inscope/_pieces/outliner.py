"""Writes a driver: a function's own statements, in one frame, each behind a gate.

Each statement appears twice. The plain copy runs while its gate rests, so that code with no ops in
it keeps its speed. The gated copy has gates inside it, and passes each callee by its gate.
"""

from __future__ import annotations

import ast
import functools
import types
from collections.abc import Callable
from typing import Any

from inscope._pieces import closures
from inscope._pieces.gates import ExpressionGate, Gate, LoopGate, PieceGate, Plan, StatementGate
from inscope._pieces.unit import Copier
from inscope._rewrite import constants, nodes

_FUNCTION = """
if GATE.rest > 0:
    GATE.rest -= 1
    PLAIN
else:
    RUN, SKIP = GATE.begin(SCOPE), 0
    try:
        GATED
    finally:
        GATE.end(RUN)
"""
_LOOP = """
ENDED = False
BEGIN
while True:
    for TARGET in RESTING:
        PLAIN
    else:
        if GOES_ON:
            GATE.enter(RUN)
            try:
                GATED
            finally:
                GATE.leave(RUN)
            continue
        ENDED = True
    break
if ENDED:
    ORELSE
"""
"""While its gate rests, a loop makes many trips with no test of ours between them."""
_FOR = {
    "BEGIN": "ITEMS = GATE.iterate(GATE.steered_by(GATED))",
    "RESTING": "GATE.take(ITEMS, GATE.spend_rest())",
    "GOES_ON": "(ITEM := GATE.next(ITEMS, GATE)) is not GATE",
    "FIRST": "TARGET, ITEM = ITEM, None",
    "END": "ITEMS = None",
}
_WHILE = {
    "RESTING": "GATE.repeat(None, GATE.spend_rest())",
    "GOES_ON": "GATE.steered_by(GATED)",
    "FIRST": "if not PLAIN: ENDED = True; break",
}
_STATEMENT = """
if SKIP:
    SKIP -= 1
elif GATE.rest > 0:
    GATE.rest -= 1
    PLAIN
elif (SKIP := GATE.enter(RUN)) is None:
    try:
        GATED
    finally:
        END
        GATE.leave(RUN)
else:
    JUMPS
"""
_JUMPS = {
    ast.Return: f"if SKIP == {closures.RETURN}: SKIP = 0; return RUN.take_result()",
    ast.Break: f"if SKIP == {closures.BREAK}: SKIP = 0; break",
    ast.Continue: f"if SKIP == {closures.CONTINUE}: SKIP = 0; continue",
}
_EXPRESSION = """(
    PLAIN if GATE.rest > 0 and GATE.doze()
    else GATE.value(GATE.attempt(SCOPE) or (GATE.mark(), GATED))
)"""
_OF_THE_CALL = ("RUN", "SKIP")
"""The hidden locals that all statements share. A loop has its own of the others."""
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
_OPERATIONS = (ast.BinOp, ast.Subscript)


def outline(plan: Plan) -> types.CodeType:
    """The driver's code. The gates that it calls are added to `plan`."""
    unit, outliner = plan.unit, _Outliner(plan)
    where = nodes.point(unit.body[0].lineno, 0)
    scope = nodes.cells(where, unit.locals | unit.free)
    gated = outliner.field(unit.body)
    body = outliner.fill(_FUNCTION, where, plan.body, SCOPE=scope, PLAIN=unit.body, GATED=gated)
    declarations = closures.declarations(where, unit.globals, unit.free)
    # An annotation makes a name local even if only an inner function binds it.
    for name in sorted(unit.locals):
        local = ast.AnnAssign(nodes.target(where, name), nodes.literal(where, 0), None, 1)
        declarations.append(nodes.at(where, local))
    definition = unit.define(unit.signature, [*declarations, *body])
    code = unit.compile(definition, unit.like.co_freevars, outliner.objects)
    return code if unit.is_module else code.replace(co_flags=unit.like.co_flags)


class _Outliner(Copier):
    def __init__(self, plan: Plan) -> None:
        self._plan, self._summarizer = plan, plan.unit.summarizer
        self._gate: Gate = plan.body
        """The innermost gate round the syntax that is being visited."""
        self.objects: dict[str, object] = dict(constants.OBJECTS)

    def fill(self, template: str, where: ast.AST, gate: Gate, **parts: Any) -> list[Any]:
        where = nodes.point(where.lineno, where.col_offset)  # type: ignore[attr-defined]
        name = constants.placeholder(str(id(gate)))
        self.objects[name] = gate
        return _filled(_parsed(template), where, {"GATE": nodes.literal(where, name), **parts})  # type: ignore[no-any-return]

    def _within(self, gate: PieceGate, visit: Callable[[ast.AST], Any], node: ast.AST) -> Any:
        outer, self._gate, known = self._gate, gate, len(self._plan.gates)
        gated = visit(node)
        self._gate, gate.inner = outer, self._plan.gates[known:]
        return gated

    def field(self, value: Any) -> Any:
        if not (isinstance(value, list) and value and isinstance(value[0], ast.stmt)):
            return super().field(value)
        block: list[StatementGate] = []
        block += [StatementGate(self._plan, node, block) for node in value]
        return [part for gate in block for part in self._statement(gate)]

    def _statement(self, gate: StatementGate) -> list[ast.stmt]:
        node, ahead = gate.node, gate.block[gate.block.index(gate) :]
        gated = self._within(gate, self.visit, node)
        kinds = self._summarizer.of_all(each.node for each in ahead).jumps
        jumps = [j for kind in _JUMPS if kind in kinds for j in self.fill(_JUMPS[kind], node, gate)]
        # A generator must be closed as soon as the loop over it is left.
        end = self.fill(_FOR["END"], node, gate.trip) if gate.trip else []
        gated = gated if isinstance(gated, list) else [gated]
        return self.fill(_STATEMENT, node, gate, PLAIN=[node], GATED=gated, JUMPS=jumps, END=end)

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        fill = functools.partial(self.fill, where=node, gate=self._new_trip())
        return fill(
            _LOOP,
            BEGIN=fill(_FOR["BEGIN"], GATED=self.visit(node.iter)),
            TARGET=node.target,
            RESTING=fill(_FOR["RESTING"])[0].value,
            PLAIN=node.body,
            GOES_ON=fill(_FOR["GOES_ON"])[0].value,
            GATED=[*fill(_FOR["FIRST"], TARGET=node.target), *self.field(node.body)],
            ORELSE=nodes.filled(node, self.field(node.orelse)),
        )

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        fill = functools.partial(self.fill, where=node, gate=self._new_trip())
        return fill(
            _LOOP,
            BEGIN=[],
            RESTING=fill(_WHILE["RESTING"])[0].value,
            PLAIN=[*fill(_WHILE["FIRST"], PLAIN=node.test), *node.body],
            GOES_ON=fill(_WHILE["GOES_ON"], GATED=self.visit(node.test))[0].value,
            GATED=self.field(node.body),
            ORELSE=nodes.filled(node, self.field(node.orelse)),
        )

    def _new_trip(self) -> LoopGate:
        assert isinstance(self._gate, StatementGate)
        self._gate.trip = LoopGate(self._plan)
        return self._gate.trip

    def visit_TypeAlias(self, node: ast.stmt) -> ast.stmt:
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        called = self.generic_visit(node)
        # A function that is handed to a callee by name may be what that callee is there to run.
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        handed = [a for a in given if isinstance(a, ast.Name) and self._plan.hands_on]
        (hook,) = self.fill("GATE.callee", node, self._gate)
        called.func = nodes.call(hook, hook.value, called.func, *handed)
        if isinstance(node.func, ast.Attribute) and node.func.end_lineno != node.lineno:
            # Python reports a method call on the line where the method's name stands.
            called.lineno = node.func.end_lineno
            called.col_offset = max((node.func.end_col_offset or 0) - len(node.func.attr), 0)
        return called  # type: ignore[no-any-return]

    def visit(self, node: ast.AST) -> Any:
        if not (self._plan.has_pieces and self._deserves_gate(node)):
            return super().visit(node)
        assert isinstance(node, ast.expr)
        gate = ExpressionGate(self._plan, node, self._gate)
        gated = self._within(gate, super().visit, node)
        scope = nodes.cells(node, self._summarizer.of(node).reads)
        return self.fill(_EXPRESSION, node, gate, PLAIN=node, GATED=gated, SCOPE=scope)[0].value

    def _deserves_gate(self, node: ast.AST) -> bool:
        """Whether an expression may hold several ops, and could be a piece where its statement
        cannot."""
        if not isinstance(node, (ast.Call, *_OPERATIONS, *_COMPREHENSIONS)):
            return False
        if not isinstance(getattr(node, "ctx", nodes.LOAD), ast.Load):
            return False
        if _is_whole_value(node, self._gate.node) or not closures.is_movable(self._plan.unit, node):
            return False
        inner = [part for part in ast.walk(node) if isinstance(part, (ast.Call, *_OPERATIONS))]
        return not isinstance(node, _OPERATIONS) or len(inner) > 1


def _is_whole_value(node: ast.AST, statement: ast.AST | None) -> bool:
    if isinstance(statement, ast.Assign):
        return statement.value is node and isinstance(statement.targets[0], ast.Name)
    return isinstance(statement, ast.Expr | ast.Return) and statement.value is node


@functools.cache
def _parsed(template: str) -> list[ast.stmt]:
    return ast.parse(template).body


def _filled(template: Any, where: ast.AST, parts: dict[str, Any]) -> Any:
    """A copy of `template` that stands at `where`, with `parts` in place of the names it has."""
    cls = type(template)
    if cls is list:
        filled = []
        for item in template:
            block = parts.get(getattr(item.value, "id", "")) if type(item) is ast.Expr else None
            filled += block if type(block) is list else [_filled(item, where, parts)]
        return filled
    if cls is ast.Name:
        name = template.id
        hidden = f"<{name}>" if name in _OF_THE_CALL else f"<{name}>{parts['GATE'].value}"
        return parts.get(name) or nodes.at(where, ast.Name(hidden, template.ctx))
    if not getattr(cls, "_fields", None):
        return template
    return nodes.at(where, cls(*[_filled(getattr(template, f), where, parts) for f in cls._fields]))
