"""Translates the expressions that may skip an operand: `and`, `or`, `if`, chained comparisons."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from inscope._rewrite import nodes
from inscope._rewrite.expressions import OPERATOR_NAMES, Expressions
from inscope._rewrite.nodes import operator

Translate = Callable[[ast.expr], ast.expr]


class Conditions(Expressions):
    def condition(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            return self._boolean(node, node.values, self._tested)
        if isinstance(node, ast.IfExp):
            return self._choice(node, self.condition)
        if _is_chain(node):
            assert isinstance(node, ast.Compare)
            return self._chain(node, 0, self.value(node.left), tested=True)
        return self.value(node)

    def thunk(self, parts: Sequence[ast.expr], translate: Callable[[], ast.expr]) -> ast.expr:
        """A function that evaluates `translate()`, the translation of `parts`."""
        with self.suite(own_function=True) as body:
            value = translate()
        binds = self.summarizer.of_all(parts).binds
        if body or binds or self.variables.reads_frame:
            return self.define_block(value, [*body, nodes.give(value)], binds)
        return nodes.delay(value)

    def value_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._boolean(node, node.values, self.value)

    def value_IfExp(self, node: ast.IfExp) -> ast.expr:
        return self._choice(node, self.value)

    def value_Compare(self, node: ast.Compare) -> ast.expr:
        return self._chain(node, 0, self.value(node.left), tested=False)

    def _tested(self, node: ast.expr) -> ast.expr:
        value = self.condition(node)
        is_tested = isinstance(node, ast.BoolOp) or _is_chain(node)
        return value if is_tested else operator(node, "test", value)

    def _boolean(self, node: ast.BoolOp, operands: list[ast.expr], each: Translate) -> ast.expr:
        first, rest = each(operands[0]), operands[1:]
        if not rest:
            return first
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return self._short_circuit(node, name, first, rest, lambda: self._boolean(node, rest, each))

    def _chain(self, node: ast.Compare, index: int, left: ast.expr, *, tested: bool) -> ast.expr:
        right, rest = self.value(node.comparators[index]), node.comparators[index + 1 :]
        middle = self.unit.fresh("operand") if rest else ""
        if rest:
            right = nodes.walrus(right, middle, right)
        link = _comparison(node, node.ops[index], left, right)
        if tested:
            link = operator(node, "test", link)
        if not rest:
            return link

        def following() -> ast.expr:
            return self._chain(node, index + 1, nodes.read(node, middle), tested=tested)

        return self._short_circuit(node, "and_", link, rest, following)

    def _short_circuit(
        self,
        node: ast.expr,
        name: str,
        first: ast.expr,
        rest: list[ast.expr],
        translate_rest: Callable[[], ast.expr],
    ) -> ast.expr:
        if self._yields(rest):
            held = self.unit.fresh("operand")
            truth = operator(first, "truth", nodes.walrus(first, held, first))
            sides = translate_rest(), nodes.read(first, held)
            return nodes.at(node, ast.IfExp(truth, *(sides if name == "and_" else sides[::-1])))
        scope = self.scope(node, rest, self.variables.liveness.after[node])
        return operator(node, name, first, self.thunk(rest, translate_rest), scope)

    def _choice(self, node: ast.IfExp, each: Translate) -> ast.expr:
        test, sides = self.condition(node.test), [node.body, node.orelse]
        if self._yields(sides):
            truth = operator(node.test, "truth", test)
            return nodes.at(node, ast.IfExp(truth, each(node.body), each(node.orelse)))
        body = self.thunk([node.body], lambda: each(node.body))
        orelse = self.thunk([node.orelse], lambda: each(node.orelse))
        scope = self.scope(node, sides, self.variables.liveness.after[node])
        return operator(node, "if_", test, body, orelse, scope)

    def _yields(self, parts: list[ast.expr]) -> bool:
        return any(self.summarizer.of(part).yields for part in parts)


def _is_chain(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and len(node.ops) > 1


def _comparison(where: ast.AST, relation: ast.cmpop, left: ast.expr, right: ast.expr) -> ast.expr:
    if type(relation) in OPERATOR_NAMES:
        return operator(where, "binary", OPERATOR_NAMES[type(relation)], left, right)
    name = "is_" if isinstance(relation, ast.Is | ast.IsNot) else "in_"
    holds = operator(where, name, left, right)
    return operator(where, "not_", holds) if isinstance(relation, ast.IsNot | ast.NotIn) else holds
