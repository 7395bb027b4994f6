"""Translates expressions. Functions that they need are emitted ahead of the current statement."""

from __future__ import annotations

import ast
from collections.abc import Callable

from inscope._rewrite import nodes
from inscope._rewrite.constants import placeholder, without_generated
from inscope._rewrite.emitter import Emitter
from inscope._rewrite.nodes import operator

OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


class Expressions(Emitter):
    def value(self, node: ast.expr) -> ast.expr:
        translate: Callable[[ast.expr], ast.expr] = getattr(self, "value_" + type(node).__name__)
        return translate(node)

    def optional(self, node: ast.expr | None) -> ast.expr | None:
        return self.value(node) if node else None

    def condition(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth is used."""
        raise NotImplementedError

    def generator_argument(self, node: ast.GeneratorExp) -> ast.expr:
        raise NotImplementedError

    def value_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def value_Name(self, node: ast.Name) -> ast.expr:
        return self.load(node, self.mangle(node.id))

    def value_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        name, value = self.mangle(node.target.id), self.value(node.value)
        if name in self.variables.declared:
            return self.store_declared(node, name, value)
        return nodes.walrus(node, name, value)

    def value_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.lineno == node.end_lineno and (path := self._global_path(node)):
            return operator(node, "load_global", *path)
        return operator(node, "getattr", self.value(node.value), self.mangle(node.attr))

    def _global_path(self, node: ast.expr) -> list[str] | None:
        """The parts of a dotted name that starts at a global, as `tf.math.log` does."""
        if isinstance(node, ast.Attribute) and (path := self._global_path(node.value)):
            return [*path, self.mangle(node.attr)]
        if isinstance(node, ast.Name) and self.is_global(name := self.mangle(node.id)):
            return [name]
        return None

    def value_Subscript(self, node: ast.Subscript) -> ast.expr:
        return operator(node, "getitem", self.value(node.value), self.value(node.slice))

    def value_Slice(self, node: ast.Slice) -> ast.expr:
        return operator(node, "slice", *map(self.optional, (node.lower, node.upper, node.step)))

    def value_Starred(self, node: ast.Starred) -> ast.expr:
        return nodes.replace(node, value=operator(node, "spread", self.value(node.value)))

    def value_Tuple(self, node: ast.Tuple) -> ast.expr:
        return nodes.pack(node, map(self.element, node.elts))

    def value_List(self, node: ast.List) -> ast.expr:
        return operator(node, "new", nodes.replace(node, elts=list(map(self.element, node.elts))))

    def value_Set(self, node: ast.Set) -> ast.expr:
        return operator(node, "new", nodes.replace(node, elts=list(map(self.value, node.elts))))

    def element(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Starred):
            return self.value(node)
        return nodes.replace(node, value=operator(node, "splice", self.value(node.value)))

    def value_Dict(self, node: ast.Dict) -> ast.expr:
        values = [
            self.value(value) if key else operator(value, "mapping", self.value(value))
            for key, value in zip(node.keys, node.values, strict=True)
        ]
        keys = list(map(self.optional, node.keys))
        return operator(node, "new", nodes.at(node, ast.Dict(keys, values)))

    def value_BinOp(self, node: ast.BinOp) -> ast.expr:
        name = OPERATOR_NAMES[type(node.op)]
        return operator(node, "binary", name, self.value(node.left), self.value(node.right))

    def value_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return operator(node, "not_", self.condition(node.operand))
        return operator(node, "unary", OPERATOR_NAMES[type(node.op)], self.value(node.operand))

    def value_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return operator(node, "join", *map(self.value, node.values))

    def value_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        conversion = chr(node.conversion) if node.conversion > 0 else None
        value = self.value(node.value)
        return operator(node, "format", value, conversion, self.optional(node.format_spec) or "")

    def value_Yield(self, node: ast.Yield) -> ast.expr:
        return nodes.replace(node, value=self.optional(node.value))

    def value_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        return nodes.replace(node, value=operator(node.value, "iterate", self.value(node.value)))

    def value_Call(self, node: ast.Call) -> ast.expr:
        callee = operator(node, "callee", self.value(node.func))
        is_unzip = self._nonlocal_name(node.func) == "zip" and len(node.args) == 1
        is_unzip |= getattr(node.func, "attr", None) == "map_structure" and len(node.args) == 2
        argument = self.element if is_unzip else self.value
        arguments = [
            self.generator_argument(item) if isinstance(item, ast.GeneratorExp) else argument(item)
            for item in node.args
        ]
        keywords = list(map(self._keyword, node.keywords))
        builtin = None if arguments or keywords else self._nonlocal_name(node.func)
        if builtin == "super" and self.receiver and "__class__" in self.unit.free_variables:
            arguments = [nodes.read(node, "__class__"), self.load(node, self.receiver)]
        result = nodes.at(node, ast.Call(callee, arguments, keywords))
        if builtin in ("locals", "vars"):
            clean = nodes.member(node, placeholder(without_generated.__name__), "__call__")
            return nodes.call(node, clean, result)
        return result

    def _nonlocal_name(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Name) and node.id not in self.variables.locals:
            return node.id
        return None

    def _keyword(self, node: ast.keyword) -> ast.keyword:
        value = self.value(node.value)
        return nodes.replace(node, value=value if node.arg else operator(node, "mapping", value))
