"""A generator's body as a plain function that hands each item to a sink.

A suspended frame cannot be inside a tensor loop, but a call can. `sink(item)` is true when the
consumer wants no more.
"""

from __future__ import annotations

import ast
import copy

from inscope._rewrite import nodes

SINK, _ITEM = "<sink>", "<yielded>"


class _Unsuitable(Exception):
    pass


class _Pusher(ast.NodeTransformer):
    def __init__(self) -> None:
        self._is_handled = False

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        value = node.value
        if not isinstance(value, ast.Yield | ast.YieldFrom) or self._is_handled:
            return self.generic_visit(node)
        operand = self.visit(value.value) if value.value else nodes.literal(node, None)
        if isinstance(value, ast.Yield):
            return _push(node, operand)
        body = [_push(node, nodes.read(node, _ITEM))]
        return nodes.at(node, ast.For(nodes.target(node, _ITEM), operand, body, [], None))

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """A handler around a `yield` would catch the consumer's exceptions."""
        was_handled = self._is_handled
        self._is_handled |= bool(node.handlers)
        self.generic_visit(node)
        self._is_handled = was_handled
        return node

    def visit_Yield(self, node: ast.AST) -> ast.AST:
        raise _Unsuitable

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_YieldFrom = visit_TryStar = visit_Yield
    visit_Lambda = visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef


def _push(where: ast.AST, item: ast.expr) -> ast.stmt:
    stop = nodes.give(nodes.literal(where, None))
    return nodes.at(where, ast.If(nodes.call(where, nodes.read(where, SINK), item), [stop], []))


def pushing_body(body: list[ast.stmt]) -> list[ast.stmt] | None:
    """None if the generator uses what is sent or thrown into it."""
    try:
        return [_Pusher().visit(statement) for statement in copy.deepcopy(body)]
    except _Unsuitable:
        return None
