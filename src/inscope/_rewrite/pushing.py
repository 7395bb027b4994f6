"""A generator's body as a plain function that hands each item to a sink.

A suspended frame cannot be inside a tensor loop, but a call can. `sink(item)` is true when the
consumer wants no more.
"""

from __future__ import annotations

import ast

from inscope._rewrite import nodes
from inscope._rewrite.summary import Summarizer

SINK, _ITEM = "<sink>", "<yielded>"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Unsuitable(Exception):
    pass


class _Pusher:
    """Copies only the syntax that leads to a `yield`, and shares the rest."""

    def __init__(self, summarizer: Summarizer) -> None:
        self._summarizer = summarizer

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [self._statement(node) if self._yields(node) else node for node in body]

    def _yields(self, node: ast.AST) -> bool:
        return self._summarizer.of(node).yields

    def _statement(self, node: ast.stmt) -> ast.stmt:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
            return self._yield(node, node.value)
        if getattr(node, "handlers", None):
            raise _Unsuitable  # A handler around a `yield` would catch the consumer's exceptions.
        return self._with_blocks(node)

    def _with_blocks(self, node: nodes.Node) -> nodes.Node:
        changes: dict[str, object] = {}
        for field, value in ast.iter_fields(node):
            parts = value if type(value) is list else [value]
            if field == "cases":
                changes[field] = list(map(self._with_blocks, parts))
            elif field in ("body", "orelse", "finalbody") and not isinstance(node, _DEFINITIONS):
                changes[field] = self.block(parts)
            elif any(isinstance(part, ast.AST) and self._yields(part) for part in parts):
                raise _Unsuitable
        return nodes.replace(node, **changes)

    def _yield(self, node: ast.stmt, value: ast.Yield | ast.YieldFrom) -> ast.stmt:
        operand = value.value or nodes.literal(node, None)
        if self._yields(operand):
            raise _Unsuitable
        if isinstance(value, ast.Yield):
            return _push(node, operand)
        body = [_push(node, nodes.read(node, _ITEM))]
        return nodes.at(node, ast.For(nodes.target(node, _ITEM), operand, body, [], None))


def _push(where: ast.AST, item: ast.expr) -> ast.stmt:
    stop = nodes.give(nodes.literal(where, None))
    return nodes.at(where, ast.If(nodes.call(where, nodes.read(where, SINK), item), [stop], []))


def pushing_body(summarizer: Summarizer, body: list[ast.stmt]) -> list[ast.stmt] | None:
    """None if the generator uses what is sent or thrown into it."""
    try:
        return _Pusher(summarizer).block(body)
    except _Unsuitable:
        return None
