"""The syntax of what is outlined: a function, or one statement of a module."""

from __future__ import annotations
import __future__

import ast
import dataclasses
import functools
import re
import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any

from inscope._pieces.liveness import Liveness
from inscope._rewrite import constants, nodes
from inscope._rewrite.assembly import compile_in_context
from inscope._rewrite.source import Definition
from inscope._rewrite.summary import Summarizer

GENERATED = "<outlined·>"
"""The name of a generated function, until its code is linked."""
_WITHIN_GENERATED = re.compile(rf".*{GENERATED}")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


@dataclasses.dataclass(eq=False)
class Unit:
    like: types.CodeType
    """Gives generated code its name, file, first line and flags."""
    qualified_name: str
    signature: ast.arguments
    original: list[ast.stmt]
    owner: str | None = None
    """The class that private names are mangled with."""
    is_module: bool = False

    def __post_init__(self) -> None:
        self.summarizer = Summarizer(self.owner)
        declared = self.summarizer.of_all(self.original)
        self.globals = declared.globals | (declared.binds if self.is_module else frozenset())
        self.free = set(self.like.co_freevars)
        bound = declared.binds | self.summarizer.parameters(self.signature)
        self.locals = bound - self.globals - self.free
        self.body: list[ast.stmt] = list(map(_Movable(self).visit, self.original))

    @staticmethod
    def of_function(function: types.FunctionType, definition: Definition) -> Unit:
        node = definition.node
        body = [nodes.give(node.body)] if isinstance(node, ast.Lambda) else node.body
        qualified_name = getattr(function.__code__, "co_qualname", function.__qualname__)
        signature = nodes.bare_parameters(node.args)
        return Unit(function.__code__, qualified_name, signature, body, definition.owner)

    @functools.cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.summarizer, self.body)

    @functools.cached_property
    def always_live(self) -> frozenset[str]:
        """The names that may be read in a way that the order of statements does not show."""
        summary = self.summarizer.of_all(self.body)
        if summary.reads_frame:
            return self.locals
        # Libraries look into their caller's frame for names in a string, as pandas's `query` does.
        leaves = (node for statement in self.body for node in ast.walk(statement))
        texts = (n.value for n in leaves if isinstance(n, ast.Constant) and type(n.value) is str)
        return summary.captured | set(re.findall(r"\w+", " ".join(texts)))

    def define(self, signature: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
        return nodes.function(nodes.point(self.like.co_firstlineno, 0), GENERATED, signature, body)

    def compile(
        self, definition: ast.FunctionDef, free: Iterable[str], objects: Mapping[str, object]
    ) -> types.CodeType:
        """Code that passes for the unit's own. `objects` replace the strings that name them."""
        flags = self.like.co_flags & __future__.annotations.compiler_flag
        like = _NO_CODE.replace(
            co_freevars=tuple(free), co_filename=self.like.co_filename, co_flags=flags
        )
        code: types.CodeType = self._link(compile_in_context(definition, like, self.owner), objects)
        return code.replace(co_name=self.like.co_name)

    def _link(self, value: Any, objects: Mapping[str, object]) -> Any:
        if type(value) is str:
            return objects[value] if value in objects else self._qualified(value)
        if type(value) is not types.CodeType:
            return value
        changes: dict[str, Any] = {
            "co_consts": tuple(self._link(constant, objects) for constant in value.co_consts)
        }
        if sys.version_info >= (3, 11):
            changes["co_qualname"] = self._qualified(value.co_qualname)
        return value.replace(**changes)

    def _qualified(self, text: str) -> str:
        if GENERATED not in text:
            return text
        name = _WITHIN_GENERATED.sub(lambda _: self.qualified_name, text)
        return name.removeprefix("<module>.<locals>.")


_NO_CODE = (lambda: None).__code__


class Copier(ast.NodeVisitor):
    """Like `ast.NodeTransformer`, but changes no node, and stays out of inner definitions."""

    def generic_visit(self, node: ast.AST) -> Any:
        if isinstance(node, (*_SCOPES, ast.pattern)) or not node._fields:
            return node
        return nodes.replace(node, **{k: self.field(v) for k, v in ast.iter_fields(node)})

    def field(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.field, value))
        return self.visit(value) if isinstance(value, ast.AST) else value

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node


class _Movable(Copier):
    """Makes a statement mean the same when it is repeated, or moved to another function."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit

    def visit_Global(self, node: ast.stmt) -> ast.stmt:
        return nodes.at(node, ast.Pass())

    visit_Nonlocal = visit_Global

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        """A function evaluates no annotation of a variable, and a module keeps them."""
        target, value = self.visit(node.target), self.field(node.value)
        if not (self._unit.is_module and node.simple):
            return nodes.at(node, ast.Assign([target], value) if value else ast.Pass())
        annotation = node.annotation
        if self._unit.like.co_flags & __future__.annotations.compiler_flag:
            annotation = nodes.literal(node, ast.unparse(annotation))
        kept, name = nodes.read(node, "__annotations__"), nodes.literal(node, target.id)
        place = nodes.at(node, ast.Subscript(kept, name, nodes.STORE))
        stores = [(target, value), (place, annotation)][value is None :]
        body: list[ast.stmt] = [nodes.at(node, ast.Assign([to], what)) for to, what in stores]
        return nodes.at(node, ast.If(nodes.literal(node, True), body, []))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = node.func.id if isinstance(node.func, ast.Name) and not node.args else None
        positional = [*self._unit.signature.posonlyargs, *self._unit.signature.args]
        if name == "super" and "__class__" in self._unit.free and positional:
            arguments = [nodes.read(node, "__class__"), nodes.read(node, positional[0].arg)]
            return nodes.replace(node, args=arguments)
        if name in ("locals", "vars"):
            return nodes.call(node, nodes.reference(node, constants.without_generated), node)
        return self.generic_visit(node)  # type: ignore[no-any-return]
