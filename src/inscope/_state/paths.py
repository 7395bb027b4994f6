"""Access paths: how the entry finds, on a later call, what the trace read on this one."""

from __future__ import annotations

import collections
import types
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from inscope._context import PLAIN, Guard, Node, speaks_for_program


def _identity(operand: Any) -> Any:
    if type(operand) is tuple:
        return tuple(map(_identity, operand))
    return (type(operand), repr(operand)) if type(operand) in PLAIN else id(operand)


def _lasting_key(operand: Any) -> Hashable:
    return operand.key if isinstance(operand, Node) else _identity(operand)


class Paths:
    """The nodes and guards of one trace, in the order in which they must be evaluated."""

    def __init__(self) -> None:
        self.steps: list[Node | Guard] = []
        self.weakly_held: list[weakref.ref[Any]] = []
        self._interned: dict[Hashable, Any] = {}
        self._found: dict[int, tuple[Any, Node]] = {}

    def node(self, template: str, *operands: Any, example: Any, label: str) -> Node:
        identity = (template, *map(_identity, operands))
        node: Node | None = self._interned.get(identity)
        if node is None:
            key = hash((template, *map(_lasting_key, operands)))
            node = Node(template, operands, example, label, f"v{len(self.steps)}", key)
            self._interned[identity] = node
            self.steps.append(node)
        return node

    @speaks_for_program
    def call(self, function: Callable[..., Any], *operands: Any, label: str) -> Node:
        """A node for a pure function of nodes and constants."""
        example = function(*(o.example if isinstance(o, Node) else o for o in operands))
        fields = ", ".join(f"{{{i + 1}}}" for i in range(len(operands)))
        return self.node(f"{{0}}({fields})", function, *operands, example=example, label=label)

    def guard(self, template: str, *operands: Any, label: Any, on_quantity: bool = False) -> None:
        identity = (Guard, template, *map(_identity, operands))
        if identity not in self._interned:
            self._interned[identity] = Guard(template, operands, label, on_quantity)
            self.steps.append(self._interned[identity])

    def find(self, value: Any) -> Node | None:
        """The node by which the entry reaches `value`, if it has one."""
        found = self._found.get(id(value))
        return found[1] if found else None

    def __getitem__(self, value: Any) -> Node:
        return self._found[id(value)][1]

    def register(self, value: Any, node: Node) -> None:
        """Notes that `node` leads to `value`. A second path must lead to the same object."""
        first = self._found.setdefault(id(value), (value, node))[1]
        if first is not node:
            label = f"{node.label} is {first.label}"
            self.guard("{0} is {1}", node, first, label=label)

    def fixed(self, value: Any, label: str = "") -> Node:
        """A node for this very object, which does not keep it alive where that can be helped."""
        node: Node | None = self._interned.get((weakref, id(value)))
        if node is None:
            node = self._interned[weakref, id(value)] = self._hold(value, label or name_of(value))
            self._found.setdefault(id(value), (value, node))
        return node

    def _hold(self, value: Any, label: str) -> Node:
        if isinstance(value, (types.ModuleType, type)) or not type(value).__weakrefoffset__:
            return self.node("{0}", value, example=value, label=label)
        reference = weakref.ref(value)
        self.weakly_held.append(reference)
        node = self.node("{0}()", reference, example=value, label=label)
        node.key = id(value)
        self.guard("{0} is not None", node, label=f"{label} is alive")
        return node

    def pin_identity(self, value: Any) -> None:
        """Ties the trace to this very object, though it was reached by a path."""
        node = self.find(value)
        if node is not None and (fixed := self.fixed(value, node.label)) is not node:
            self.guard("{0} is {1}", node, fixed, label=f"the identity of {node.label}")

    def keep_apart(self, written: Iterable[Any]) -> None:
        """Guards that no other path leads, on a later call, to an object that is written."""
        kinds = {type(owner) for owner in written}
        groups = collections.defaultdict(list)
        for value, node in self._found.values():
            if type(value) in kinds and value is node.example:
                groups[type(value)].append(node)
        for nodes in groups.values():
            label = f"which of {', '.join(node.label for node in nodes[:4])} are one object"
            if len(nodes) == 2:
                self.guard("{0} is not {1}", *nodes, label=label)
            elif len(nodes) > 2:
                ids = ", ".join(f"id({{{i}}})" for i in range(len(nodes)))
                self.guard(f"len({{{{{ids}}}}}) == {len(nodes)}", *nodes, label=label)


def name_of(value: Any) -> str:
    """A short name for an object, found without running any of its code."""
    if isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)):
        return value.__qualname__
    if isinstance(value, types.ModuleType):
        return value.__name__
    return f"<{type(value).__name__}>"
