"""Work out which loops and branches each node lies in.

A scope is a path of steps from the top of the graph. `Enter` and `Switch` add a step; `Exit`
and `Merge` take one off. A loop is two steps: its frame, where the condition runs, and inside
that the true side of its `LoopCond`, which is the body.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.graph import Graph, Node, Ref, check_nesting, in_dependency_order, malformed


class Step(NamedTuple):
    key: Ref | bytes  # a predicate, or the name of a frame
    side: bool | None = None  # None on a frame, and on the Merge that closes a branch

    @property
    def is_frame(self) -> bool:
        return isinstance(self.key, bytes)


Scope = tuple[Step, ...]

_ARITY = {"Enter": 1, "Exit": 1, "NextIteration": 1, "LoopCond": 1, "Switch": 2, "Identity": 1}


def forward_sources(graph: Graph, node: Node) -> Iterable[str]:
    """What must come before `node`: everything that it reads, except along a back edge."""
    if node.op != "Merge":
        return node.sources()
    return (name for name in node.sources() if graph[name].op != "NextIteration")


class Scopes:
    """Adds helper nodes to `graph`: a gate before each frame, and two-way Merges."""

    def __init__(self, graph: Graph, fetches: Iterable[Ref]) -> None:
        self.graph = graph
        self._read = {*fetches, *(ref for node in graph.values() for ref in node.inputs)}
        self.order: list[Node] = []
        # The scope that a node is emitted in. An Enter, Exit or Merge is inside what it delimits.
        self.home: dict[str, Scope] = {}
        self._after: dict[str, Scope] = {}
        self._predicates: dict[str, Ref] = {}
        _gate_frames(graph)
        needs = {name: set(forward_sources(graph, node)) for name, node in graph.items()}
        ordered = in_dependency_order(needs)
        if len(ordered) < len(graph):
            stuck = graph.keys() - ordered
            first = next(node for name, node in graph.items() if name in stuck)
            raise malformed(first, "depends on a cycle that is not a loop")
        for name in ordered:
            self._place(graph[name])

    def of(self, ref: Ref) -> Scope:
        """Where this tensor has a value."""
        scope = self._after[ref.node]
        if ref.node in self._predicates:
            return (*scope, Step(self._predicates[ref.node], bool(ref.port)))
        return scope

    def _record(self, node: Node, home: Scope, after: Scope) -> None:
        self.home[node.name], self._after[node.name] = home, after
        self.order.append(node)

    def _place(self, node: Node) -> None:
        if len(node.inputs) != _ARITY.get(node.op, len(node.inputs)):
            raise malformed(node, f"has {len(node.inputs)} inputs")
        if node.op == "Merge":
            return self._place_merge(node)
        if any(self.graph[name].op == "NextIteration" for name in node.sources()):
            raise malformed(node, "reads a NextIteration, which only a Merge may do")
        scopes = [*map(self.of, node.inputs), *(self._after[name] for name in node.controls)]
        if node.op == "ControlTrigger":
            scopes = [self._outside_branches(scope) for scope in scopes]
        home = after = _innermost(node, scopes)
        if node.op == "Enter":
            home = after = (*home, Step(ops.attr(node, "frame_name").s))
        elif node.op == "Switch":
            self._place_switch(node, home)
        elif node.op in ("Exit", "NextIteration", "LoopCond") and not _frames(home):
            raise malformed(node, "is in no loop")
        elif node.op == "Exit":
            after = _frames(home)[:-1]
        if node.op in ("Enter", "Switch"):
            depth = sum(not self._is_loop_test(step) for step in home)
            opens_branch = node.op == "Switch" and self.graph[node.inputs[1].node].op != "LoopCond"
            check_nesting(depth + opens_branch, node)
        self._record(node, home, after)

    def _place_switch(self, node: Node, home: Scope) -> None:
        predicate = self._canonical(node.inputs[1])
        # The gradient of a loop in a branch tests again what is already known, and uses one side.
        sides = [port for port in (0, 1) if Ref(node.name, port) in self._read]
        if len(sides) != 1 or Step(predicate, bool(sides[0])) not in home:
            self._predicates[node.name] = predicate

    def _place_merge(self, node: Node) -> None:
        entries = [ref for ref in node.inputs if self.graph[ref.node].op != "NextIteration"]
        if not entries:
            raise malformed(node, "has no input to start from")
        if len(entries) < len(node.inputs):
            if len(node.inputs) != 2 or self.graph[entries[0].node].op != "Enter":
                raise malformed(node, "must join one Enter and one NextIteration")
            return self._record(node, self.of(entries[0]), self.of(entries[0]))
        choices = list(dict.fromkeys(entries))
        node.attrs = {"indices": compat.AttrValue(list={"i": map(entries.index, choices)})}
        node.inputs = choices
        self._place_choice(node)

    def _place_choice(self, node: Node) -> None:
        """Leave the Merge with its false input and its true input, or with only one."""
        scopes = [self.of(ref) for ref in node.inputs]
        if len(scopes) == 1:
            return self._record(node, scopes[0], scopes[0])
        depth = next(
            (d for d, steps in enumerate(zip(*scopes, strict=False)) if len(set(steps)) > 1), None
        )
        keys = set() if depth is None else {scope[depth].key for scope in scopes}
        if depth is None or len(keys) > 1 or self._is_loop_test(scopes[0][depth]):
            raise malformed(node, "does not join the two sides of one predicate")
        choices = list(zip(node.inputs, node.attrs["indices"].list.i, scopes, strict=True))
        sides = [
            self._one_input(node, side, [c[:2] for c in choices if c[2][depth].side == side])
            for side in (False, True)
        ]
        if any(len(self.of(ref)) != depth + 1 for ref, _ in sides):
            raise malformed(node, "has no value for some outcomes of its predicates")
        node.inputs = [ref for ref, _ in sides]
        node.attrs = {"indices": compat.AttrValue(list={"i": [index for _, index in sides]})}
        self._record(node, (*scopes[0][:depth], Step(keys.pop())), scopes[0][:depth])

    def _one_input(self, node: Node, side: bool, choices: list[tuple[Ref, int]]) -> tuple[Ref, int]:
        """A side's input and its `value_index`, which is -1 when an inner Merge knows it."""
        if len(choices) == 1:
            return choices[0]
        indices = compat.AttrValue(list={"i": [index for _, index in choices]})
        inputs = [ref for ref, _ in choices]
        inner = Node(f"{node.name}|{side}", "Merge", inputs, attrs={"indices": indices})
        self.graph[inner.name] = inner
        self._place_choice(inner)
        return Ref(inner.name), -1

    def _canonical(self, ref: Ref) -> Ref:
        """One name for a predicate, however it was handed on."""
        node = self.graph[ref.node]
        while node.op == "Identity" or (node.op == "Enter" and ops.attr(node, "is_constant").b):
            ref = node.inputs[0]
            node = self.graph[ref.node]
        return ref

    def _is_loop_test(self, step: Step) -> bool:
        return isinstance(step.key, Ref) and self.graph[step.key.node].op == "LoopCond"

    def _outside_branches(self, scope: Scope) -> Scope:
        while scope and not scope[-1].is_frame and not self._is_loop_test(scope[-1]):
            scope = scope[:-1]
        return scope


def _frames(scope: Scope) -> Scope:
    """The scope up to and including its innermost frame."""
    while scope and not scope[-1].is_frame:
        scope = scope[:-1]
    return scope


def _innermost(node: Node, scopes: list[Scope]) -> Scope:
    innermost = max(scopes, key=len, default=())
    for scope in scopes:
        if scope is innermost:
            continue
        if _frames(scope) != _frames(innermost):
            raise malformed(node, "reads from inside and outside a loop, or is fed inside one")
        if scope != innermost[: len(scope)]:
            raise malformed(node, "reads from branches that are not nested in one another")
    return innermost


def _gate_frames(graph: Graph) -> None:
    """Make each Enter wait for the inputs of all its frame's, so that they share one scope."""
    frames = defaultdict(list)
    for node in graph.values():
        if node.op == "Enter":
            frames[ops.attr(node, "frame_name").s].append(node)
    for enters in frames.values():
        inputs = [ref for enter in enters for ref in enter.inputs]
        controls = [name for enter in enters for name in enter.controls]
        gate = Node(f"{enters[0].name}|gate", "NoOp", inputs, controls)
        graph[gate.name] = gate
        for enter in enters:
            enter.controls = [gate.name]
