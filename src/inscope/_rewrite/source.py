"""Finds the text that a code object came from, and the definitions on a given line of it."""

from __future__ import annotations

import ast
import linecache
import re
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from inscope._rewrite.errors import RewriteError

_OPTION_WITH_VALUE = re.compile(r"-[a-zA-Z]*?([cmWX])(.*)", re.DOTALL)


class Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    owner: str | None
    """The innermost class around it, which private names are mangled with."""


class Source:
    """One parsed file. Its tree is shared by every rewrite, so nothing may change it."""

    def __init__(self, text: str) -> None:
        try:
            self.tree = ast.parse(text)
        except (SyntaxError, ValueError):
            raise RewriteError("its source has changed since it was loaded") from None
        self.imports = sorted(set(_imported_names(self.tree)))

    def definitions(self, name: str, line: int) -> list[Definition]:
        return list(_definitions(self.tree, name, line, None))


class Sources:
    """Parses each file once, and again only if `linecache` holds new text for it."""

    def __init__(self) -> None:
        self._parsed: dict[str, tuple[list[str], Source]] = {}

    def read(self, code: types.CodeType, namespace: dict[str, Any], *, refresh: bool) -> Source:
        """With `refresh`, a file that has changed since `linecache` read it is read again."""
        lines = _lines(code.co_filename, namespace, refresh)
        if not lines:
            raise RewriteError(f"its source is not available (it comes from {code.co_filename})")
        known = self._parsed.get(code.co_filename)
        if known is None or (known[0] is not lines and known[0] != lines):
            known = self._parsed[code.co_filename] = lines, Source("".join(lines))
        return known[1]


def first_line(node: ast.stmt | ast.expr) -> int:
    """The `co_firstlineno` of a definition, which counts its decorators."""
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def _lines(filename: str, namespace: dict[str, Any], refresh: bool) -> list[str]:
    if filename == "<string>" and (program := _command_line_program()):
        return program
    if filename.startswith("<frozen "):
        filename = namespace.get("__file__") or filename
    if refresh:
        linecache.checkcache(filename)
    return linecache.getlines(filename, namespace)


def _command_line_program() -> list[str]:
    """The program of `python -c`. It follows the option, or is joined to it as in `-cpass`."""
    arguments = iter(sys.orig_argv[1:])
    for argument in arguments:
        if not argument.startswith("-"):
            break
        option = _OPTION_WITH_VALUE.fullmatch(argument)
        if option:
            value = option[2] or next(arguments, "")
            if option[1] in "cm":
                return [value] if option[1] == "c" else []
    return []


def _definitions(parent: ast.AST, name: str, line: int, owner: str | None) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt) and not first_line(node) <= line <= (node.end_lineno or line):
            continue
        inside_class = isinstance(parent, ast.ClassDef) and isinstance(node, ast.stmt)
        node_owner = getattr(parent, "name", None) if inside_class else owner
        if (
            isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == name
            and first_line(node) == line
        ):
            yield Definition(node, node_owner)
        yield from _definitions(node, name, line, node_owner)


def _imported_names(parent: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.alias):
            if node.name != "*":
                yield node.asname or node.name.partition(".")[0]
        elif not isinstance(node, ast.expr | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _imported_names(node)
