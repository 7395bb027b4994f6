"""Constructors for syntax nodes. Each takes first the node whose source position it copies."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any, TypeVar

from inscope._rewrite.constants import OPERATORS, no_cells, placeholder

Node = TypeVar("Node", bound=ast.AST)

LOAD, STORE, DELETE = ast.Load(), ast.Store(), ast.Del()
_is_node = ast.AST.__instancecheck__
NO_PARAMETERS = ast.arguments([], [], None, [], [], None, [])


def at(where: Any, node: Node) -> Node:
    fields = node.__dict__
    fields["lineno"] = where.lineno
    fields["col_offset"] = where.col_offset
    fields["end_lineno"] = where.end_lineno
    fields["end_col_offset"] = where.end_col_offset
    return node


def point(line: int, column: int) -> ast.Pass:
    """A position of no width."""
    return ast.Pass(lineno=line, col_offset=column, end_lineno=line, end_col_offset=column)


def header(node: ast.stmt) -> ast.AST:
    """The position of a statement without the statements inside it."""
    if isinstance(node, ast.If | ast.While):
        return node.test
    if isinstance(node, ast.With):
        return node.items[0].context_expr
    if isinstance(node, ast.For):
        span = at(node.iter, ast.Pass())
        span.lineno, span.col_offset = node.lineno, node.col_offset
        return span
    if hasattr(node, "body"):
        keyword = point(node.lineno, node.col_offset)
        keyword.end_col_offset = node.col_offset + len("try")  # As long as `def`.
        return keyword
    return node


def children(node: ast.AST) -> list[ast.AST]:
    """`ast.iter_child_nodes`, without the cost of two generators."""
    found: list[ast.AST] = []
    for value in map(node.__dict__.get, node._fields):
        if type(value) is list:
            found += filter(_is_node, value)
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def replace(node: Node, **changes: Any) -> Node:
    """A shallow copy with some fields changed."""
    copy = type(node).__new__(type(node))
    copy.__dict__.update(node.__dict__, **changes)
    return copy


def literal(where: ast.AST, value: Any) -> ast.expr:
    return at(where, ast.Constant(value))


def reference(where: ast.AST, value: Any) -> ast.expr:
    """One of `constants.OBJECTS`."""
    return literal(where, placeholder(value.__name__))


def read(where: ast.AST, name: str) -> ast.expr:
    return at(where, ast.Name(name, LOAD))


def target(where: ast.AST, name: str) -> ast.Name:
    return at(where, ast.Name(name, STORE))


def assign(where: ast.AST, name: str, value: ast.expr) -> ast.stmt:
    return at(where, ast.Assign([target(where, name)], value))


def walrus(where: ast.AST, name: str, value: ast.expr) -> ast.expr:
    return at(where, ast.NamedExpr(target(where, name), value))


def unbind(where: ast.AST, *names: str) -> ast.stmt:
    return at(where, ast.Delete([at(where, ast.Name(name, DELETE)) for name in names]))


def discard(value: ast.expr) -> ast.stmt:
    return at(value, ast.Expr(value))


def give(value: ast.expr) -> ast.stmt:
    return at(value, ast.Return(value))


def pack(where: ast.AST, items: Iterable[ast.expr]) -> ast.expr:
    return at(where, ast.Tuple(list(items), LOAD))


def call(where: ast.AST, callee: ast.expr, *arguments: ast.expr) -> ast.expr:
    return at(where, ast.Call(callee, list(arguments), []))


def member(where: Any, constant: str, name: str) -> ast.expr:
    # The compiler moves a method call to the line where its attribute ends, so that must be
    # the line where the call starts.
    start = where if where.lineno == where.end_lineno else point(where.lineno, where.col_offset)
    return at(start, ast.Attribute(literal(start, constant), name, LOAD))


def operator(where: ast.AST, name: str, *arguments: ast.expr | str | int | None) -> ast.expr:
    """A call of a method of the operators. Arguments that are not nodes are literals."""
    values = [a if isinstance(a, ast.expr) else literal(where, a) for a in arguments]
    return at(where, ast.Call(member(where, OPERATORS, name), values, []))


def delay(value: ast.expr) -> ast.expr:
    return at(value, ast.Lambda(NO_PARAMETERS, value))


def cells(where: ast.AST, names: Iterable[str]) -> ast.expr:
    """A function whose closure holds the variables `names`."""
    held = [read(where, name) for name in sorted(names)]
    return delay(pack(where, held)) if held else reference(where, no_cells)


def parameters(where: ast.AST, *names: str) -> ast.arguments:
    return replace(NO_PARAMETERS, args=[at(where, ast.arg(name)) for name in names])


def all_parameters(signature: ast.arguments) -> list[ast.arg]:
    packs = [parameter for parameter in (signature.vararg, signature.kwarg) if parameter]
    return [*signature.posonlyargs, *signature.args, *signature.kwonlyargs, *packs]


def bare_parameters(signature: ast.arguments) -> ast.arguments:
    """Without defaults and annotations, which belong to the function and not to its code."""

    def bare(parameter: ast.arg) -> ast.arg:
        return at(parameter, ast.arg(parameter.arg))

    return ast.arguments(
        [bare(parameter) for parameter in signature.posonlyargs],
        [bare(parameter) for parameter in signature.args],
        bare(signature.vararg) if signature.vararg else None,
        [bare(parameter) for parameter in signature.kwonlyargs],
        [None] * len(signature.kwonlyargs),
        bare(signature.kwarg) if signature.kwarg else None,
        [],
    )


def function(
    where: ast.AST, name: str, signature: ast.arguments, body: list[ast.stmt]
) -> ast.FunctionDef:
    fields: dict[str, Any] = {"decorator_list": [], "returns": None}
    return at(where, ast.FunctionDef(name, signature, filled(where, body), **fields))


def filled(where: ast.AST, body: list[ast.stmt]) -> list[ast.stmt]:
    return body or [at(where, ast.Pass())]
