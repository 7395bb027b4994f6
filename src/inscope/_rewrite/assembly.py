"""Compiles a definition as if in its original place, and fills in what syntax cannot say."""

from __future__ import annotations
import __future__

import ast
import re
import sys
import types
from collections.abc import Sequence
from typing import Any

from inscope._rewrite import nodes
from inscope._rewrite.constants import OBJECTS, OPERATORS
from inscope._rewrite.errors import RewriteError

_CONTEXT = "<context>"
_GENERATED = re.compile(r"(<function·\d+>)(\.<locals>\.)?")
_FUTURE_FLAGS = __future__.annotations.compiler_flag


def compile_in_context(
    definition: ast.stmt, like: types.CodeType, owner: str | None, imports: Sequence[str] = ()
) -> types.CodeType:
    """The code of `definition`, given the free variables of `like` and the class `owner`."""
    where = definition
    outer: ast.stmt = nodes.function(
        where, _CONTEXT, nodes.parameters(where, *like.co_freevars), [definition]
    )
    if owner:
        fields: dict[str, Any] = {"bases": [], "keywords": [], "decorator_list": []}
        outer = nodes.at(where, ast.ClassDef(name=owner, body=[outer], **fields))
    body = [outer]
    if imports:
        body.append(nodes.at(where, ast.Import([nodes.at(where, ast.alias(n)) for n in imports])))
    flags = like.co_flags & _FUTURE_FLAGS
    code: types.CodeType = compile(ast.Module(body, []), like.co_filename, "exec", flags, True)
    for _ in range(3 if owner else 2):
        code = next(value for value in code.co_consts if isinstance(value, types.CodeType))
    return code


class Linker:
    """Swaps objects in for placeholder constants, and real names for generated ones.

    `function_names` gives the name and qualified name for each generated function name.
    """

    def __init__(self, operators: object, function_names: dict[str, tuple[str, str]]) -> None:
        self._objects = {**OBJECTS, OPERATORS: operators}
        self._function_names = function_names
        self.produced: list[types.CodeType] = []

    def link_outermost(self, code: types.CodeType, original: types.CodeType) -> types.CodeType:
        if code.co_freevars != original.co_freevars:
            raise RewriteError("its free variables differ from those of its source")
        # The flags include the one that `types.coroutine` adds after compiling.
        return self._link(code.replace(co_flags=original.co_flags), None)

    def _link(self, code: types.CodeType, enclosing: tuple[str, str] | None) -> types.CodeType:
        """`enclosing` names the rewritten function around `code`; None inside native code."""
        names = self._function_names.get(code.co_name)
        if names is None and _is_generated_helper(code):
            names = enclosing
        changes: dict[str, Any] = {
            "co_consts": tuple([self._constant(value, names) for value in code.co_consts]),
            "co_name": names[0] if names else code.co_name,
        }
        if sys.version_info >= (3, 11):
            changes["co_qualname"] = names[1] if names else self._qualified(code.co_qualname)
        linked = code.replace(**changes)
        if names:
            self.produced.append(linked)
        return linked

    def _constant(self, value: object, enclosing: tuple[str, str] | None) -> object:
        if isinstance(value, str):
            return self._objects[value] if value in self._objects else self._qualified(value)
        if isinstance(value, types.CodeType):
            return self._link(value, enclosing)
        if isinstance(value, tuple):
            return tuple([self._constant(item, enclosing) for item in value])
        return value

    def _qualified(self, text: str) -> str:
        """Corrects a qualified name that runs through a generated function."""
        if "·" not in text:
            return text
        for found in reversed(list(_GENERATED.finditer(text))):
            if found[1] in self._function_names:
                return self._function_names[found[1]][1] + text[found.end(1) :]
        return text


def _is_generated_helper(code: types.CodeType) -> bool:
    # The user's own lambdas become `def`s, unless they are in a class statement or an annotation.
    is_thunk = code.co_name == "<lambda>" and not code.co_varnames
    return is_thunk or code.co_name.startswith("<generic parameters of <function·")
