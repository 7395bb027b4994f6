"""The guards that a global, or an attribute of a class, is still the same object.

A model of many layers has hundreds. They depend on no argument, so one loop in C checks them all.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from inscope._context import MISSING, Guard, Node
from inscope._state import containers
from inscope._state.slots import ClassAttribute, Item

_FEWEST = 12
"""Fewer are quicker to check one by one."""


class FixedReads:
    def __init__(self) -> None:
        self.places: list[int] = []
        """The index of each guard among the steps."""
        self.constants: dict[Node, Any] = {}
        """The nodes whose values are known if all the guards hold."""
        self._columns: tuple[list[Any], ...] = [], [], []
        """The namespace, the name and the object of each."""

    @staticmethod
    def among(steps: Sequence[Node | Guard]) -> FixedReads:
        found = FixedReads()
        for place, step in enumerate(steps):
            if type(step) is Node and step.template == "{0}" and type(step.operands[0]) is not Node:
                found.constants[step] = step.operands[0]
            elif type(step) is Guard and step.template == "{0} is {1}":
                found._take(place, *step.operands)
        return found if len(found.places) >= _FEWEST else FixedReads()

    def _take(self, place: int, node: Any, value: Any) -> None:
        is_read = type(node) is Node and node.template in (Item.load, ClassAttribute.load)
        if not is_read or value is not node.example or node in self.constants:
            return
        owner, name = node.operands
        if type(owner) is not Node or owner not in self.constants or type(name) is not str:
            return
        namespace = self.constants[owner]
        if node.template == ClassAttribute.load:
            namespace = containers.behind_proxy(vars(namespace))
        for column, item in zip(self._columns, (namespace, name, value), strict=True):
            column.append(item)
        self.places.append(place)
        self.constants[node] = value

    def are_unchanged(self) -> bool:
        namespaces, names, values = self._columns
        found = map(dict.get, namespaces, names, itertools.repeat(MISSING))
        return all(map(operator.is_, found, values))

    def first_changed(self) -> int:
        """The place of a guard that fails, or the first if another thread has just mended it."""
        for index, (namespace, name, value) in enumerate(zip(*self._columns, strict=True)):
            if dict.get(namespace, name, MISSING) is not value:
                return self.places[index]
        return self.places[0]
