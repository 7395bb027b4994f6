"""Finds the text that a code object came from, and the definitions in it."""

from __future__ import annotations

import ast
import functools
import itertools
import linecache
import re
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

_OPTION_WITH_VALUE = re.compile(r"-[a-zA-Z]*?([cmWX])(.*)", re.DOTALL)


class Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    owner: str | None
    """The innermost class around it, which private names are mangled with."""


class Source:
    """One version of a file. Its tree is shared by every rewrite, so nothing may change it."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    @functools.cached_property
    def tree(self) -> ast.Module:
        """Empty for a file that was left half edited."""
        try:
            return ast.parse("".join(self.lines))
        except (SyntaxError, ValueError):
            return ast.Module([], [])

    @functools.cached_property
    def imports(self) -> list[str]:
        return sorted(set(_imported_names(self.tree)))

    def definitions(self, name: str, line: int | None) -> list[Definition]:
        """Those that start on `line`, or if that is None, anywhere."""
        return list(_definitions(self.tree, name, line, None))

    def excerpt(self, code: types.CodeType, last_line: int) -> Definition | None:
        """A guess at the `def` of `code` from its own lines, which saves parsing a long file."""
        start, qualified = code.co_firstlineno, getattr(code, "co_qualname", None)
        if qualified is None or not 0 < start <= last_line <= len(self.lines):
            return None
        indent = _indent_of(self.lines[start - 1])
        rest = itertools.takewhile(lambda line: _is_inside(line, indent), self.lines[last_line:])
        heading = "\n" * (start - 2) + "if 1:\n" if indent else "\n" * (start - 1)
        try:
            tree = ast.parse("".join([heading, *self.lines[start - 1 : last_line], *rest]))
        except (SyntaxError, ValueError):
            return None
        found = next(_definitions(tree, code.co_name, start, None), None)
        is_def = found is not None and isinstance(found.node, ast.FunctionDef)
        return Definition(found.node, _innermost_class(qualified)) if found and is_def else None


class Sources:
    """Every version of each file that has been seen, since a file may be edited after import."""

    def __init__(self) -> None:
        self._known: dict[str, list[Source]] = {}

    def keep(self, filename: str, namespace: dict[str, Any]) -> None:
        """Reads a file now, in case it has changed by the time that a function of it is needed."""
        self._version(filename, linecache.getlines(filename, namespace))

    def versions(self, code: types.CodeType, namespace: dict[str, Any]) -> Iterator[Source]:
        """The texts that `code` may have come from: the cached one, the file's, then older ones."""
        tried = []
        for refresh in (False, True):
            source = self._version(code.co_filename, _lines(code, namespace, refresh))
            if source is not None and source not in tried:
                tried.append(source)
                yield source
        yield from (s for s in self._known.get(code.co_filename, [])[::-1] if s not in tried)

    def _version(self, filename: str, lines: list[str]) -> Source | None:
        if not lines:
            return None
        known = self._known.setdefault(filename, [])
        found = next((s for s in known if s.lines is lines or s.lines == lines), None)
        if found is None:
            known.append(found := Source(lines))
        return found


def first_line(node: ast.stmt | ast.expr) -> int:
    """The `co_firstlineno` of a definition, which counts its decorators."""
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _is_inside(line: str, indent: int) -> bool:
    return _indent_of(line) > indent or line.lstrip()[:1] in ("", "#")


def _innermost_class(qualified: str) -> str | None:
    """In a qualified name, `<locals>` follows each function."""
    pairs = itertools.pairwise(qualified.split("."))
    return next((pair[0] for pair in reversed(list(pairs)) if "<locals>" not in pair), None)


def _lines(code: types.CodeType, namespace: dict[str, Any], refresh: bool) -> list[str]:
    filename = code.co_filename
    if filename == "<string>" and (program := _command_line_program()):
        return program
    # From Python 3.13 the prompt keeps its text, and by code, since all of it has one file name.
    typed_at_prompt = getattr(linecache, "_getlines_from_code", None)
    if filename.startswith("<") and typed_at_prompt and (typed := typed_at_prompt(code)):
        return list(typed)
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


def _definitions(
    parent: ast.AST, name: str, line: int | None, owner: str | None
) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt) and line and not _holds(node, line):
            continue
        inside_class = isinstance(parent, ast.ClassDef) and isinstance(node, ast.stmt)
        node_owner = getattr(parent, "name", None) if inside_class else owner
        if (
            isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == name
            and line in (None, first_line(node))
        ):
            yield Definition(node, node_owner)
        yield from _definitions(node, name, line, node_owner)


def _holds(node: ast.stmt, line: int) -> bool:
    return first_line(node) <= line <= (node.end_lineno or line)


def _imported_names(parent: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.alias):
            if node.name != "*":
                yield node.asname or node.name.partition(".")[0]
        elif not isinstance(node, ast.expr | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _imported_names(node)
