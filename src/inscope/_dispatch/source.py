"""Python source under construction. Only our own text goes in: all else is a named constant."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from inscope._context import MISSING, Node


class SourceCode:
    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {"MISSING": MISSING, "__name__": __name__}
        self._names: dict[int, str] = {}
        self._numbers = itertools.count()

    def name_for(self, value: Any) -> str:
        """The name by which the code refers to a node or a constant."""
        if type(value) is Node:
            return value.name
        if value is None or type(value) is bool or (type(value) is int and 0 <= value < 2**31):
            return repr(value)
        if id(value) not in self._names:
            self._names[id(value)] = self.fresh("c")
            self.namespace[self._names[id(value)]] = value
        return self._names[id(value)]

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def call(self, function: Any, *arguments: str) -> str:
        return f"{self.name_for(function)}({', '.join(arguments)})"

    def fill(self, template: str, operands: Iterable[Any]) -> str:
        return template.format(*map(self.name_for, operands))

    def define(self, lines: list[str]) -> Any:
        """Compiles a function named `entry`."""
        namespace = dict(self.namespace)
        exec(compile("\n".join(lines), "<inscope entry>", "exec"), namespace)
        # Taken out, so that no cycle delays freeing the graph.
        return namespace.pop("entry")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def tuple_of(expressions: Iterable[str]) -> str:
    return f"({''.join(f'{expression}, ' for expression in expressions)})"
