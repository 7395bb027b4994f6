"""Inline a graph's functions, and spell `If`, `Case` and `While` as Switch and Merge.

Late TensorFlow 1 graphs mix both styles of control flow. With one flat graph, every later
step (pruning, variables, gradients) has only one style to know.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.graph import Graph, Node, Ref, check_nesting, check_size, parse_graph
from inscope.errors import LoadError

# Takes a Defun's results and then its arguments, gives the results, and names its `grad_func`.
CUSTOM_GRADIENT = "_CustomGradient"

_CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
_IFS = frozenset({"If", "StatelessIf"})
_CASES = frozenset({"Case", "StatelessCase"})
_WHILES = frozenset({"While", "StatelessWhile"})


class Library:
    """The functions of a GraphDef, each parsed when it is first called."""

    def __init__(self, proto: Any) -> None:
        self.functions = {function.signature.name: function for function in proto.function}
        self.gradients = {pair.function_name: pair.gradient_func for pair in proto.gradient}
        self._bodies: dict[str, tuple[Graph, list[Ref]]] = {}
        self._sizes: dict[str, int] = {}

    @classmethod
    def empty(cls) -> Library:
        return cls(compat.GraphDef().library)

    def body(self, name: str) -> tuple[Graph, list[Ref]]:
        """A function's nodes, with a Placeholder for each argument, and its results."""
        if name not in self.functions:
            raise LoadError(f"The graph is damaged: it calls {name!r}, which it does not define.")
        if name not in self._bodies:
            self._bodies[name] = self._parse(self.functions[name])
        return self._bodies[name]

    def _parse(self, function: Any) -> tuple[Graph, list[Ref]]:
        # Inside a function, tensors are named `node:output_name:index`.
        flat = {argument.name: argument.name for argument in function.signature.input_arg}
        graph_def = compat.GraphDef()
        for argument in flat:
            graph_def.node.add(name=argument, op="Placeholder")
        graph_def.node.extend(function.node_def)
        for proto in function.node_def:
            flat.update(self._flat_names(Node(proto.name, proto.op, attrs=proto.attr)))
        for proto in graph_def.node:
            proto.input[:] = [flat.get(name, name) for name in proto.input]
        graph = parse_graph(graph_def)
        ops.modernize(graph)
        results = [function.ret.get(output.name, "") for output in function.signature.output_arg]
        return graph, [Ref.parse(flat.get(name, name)) for name in results]

    def _flat_names(self, node: Node) -> dict[str, str]:
        definition = self.signature(node.op) or ops.op_def(node.op)
        if definition is None:
            raise LoadError(f"TensorFlow does not know the op {node.op!r} of node {node.name!r}.")
        names = [
            f"{node.name}:{output.name}:{index}"
            for output in definition.output_arg
            for index in range(len(ops.argument_types(node, [output])))
        ]
        return {name: f"{node.name}:{port}" for port, name in enumerate(names)}

    def signature(self, op: str) -> Any:
        return self.functions[op].signature if op in self.functions else None

    def callees(self, node: Node) -> list[str]:
        if node.op in self.functions:
            return [node.op]
        if node.op in _CASES:
            return [function.name for function in ops.attr(node, "branches").list.func]
        for kind, attrs in ((_CALLS, ["f"]), (_IFS, ["then_branch", "else_branch"])):
            if node.op in kind:
                return [ops.attr(node, name).func.name for name in attrs]
        return [ops.attr(node, a).func.name for a in ("cond", "body")] if node.op in _WHILES else []

    def inlined_size(self, graph: Graph, depth: int = 0) -> int:
        """Counted first, since a small file of nested calls can stand for billions of nodes."""
        size = len(graph)
        for node in graph.values():
            for name in self.callees(node):
                check_nesting(depth + 1, node)
                if name not in self._sizes:
                    self._sizes[name] = self.inlined_size(self.body(name)[0], depth + 1)
                size += self._sizes[name]
        return size


def flatten(graph: Graph, library: Library) -> Graph:
    check_size(library.inlined_size(graph))
    flattener = _Flattener(library)
    for node in graph.values():
        flattener.place(node)
    return flattener.graph


class _Flattener:
    """A node that is replaced keeps its name, as an IdentityN of the results."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.graph: Graph = {}

    def add(
        self, name: str, op: str, inputs: Sequence[Ref], controls: Sequence[str] = (), **attrs: Any
    ) -> Ref:
        self.graph[name] = Node(name, op, list(inputs), list(controls), attrs)
        return Ref(name)

    def gather(self, name: str, inputs: Sequence[Ref], controls: Sequence[str]) -> list[Ref]:
        self.add(name, "IdentityN", inputs, controls)
        return [Ref(name, port) for port in range(len(inputs))]

    def place(self, node: Node) -> None:
        callees = self.library.callees(node)
        if not callees:
            self.graph[node.name] = node
            return
        inputs = self.gather(f"{node.name}|inputs", node.inputs, node.controls)
        if node.op in _WHILES:
            self.loop(node.name, callees[0], callees[1], inputs)
        elif node.op in _IFS or node.op in _CASES:
            if not inputs:
                raise LoadError(f"The graph is damaged: {node} has nothing to choose by.")
            check_nesting(len(callees), node)
            self.choose(node.name, callees, inputs, None if node.op in _IFS else 0)
        else:
            self.call(node.name, callees[0], inputs, f"{node.name}|inputs")

    def call(self, name: str, function: str, arguments: list[Ref], after: str) -> list[Ref]:
        body, results = self.library.body(function)
        parameters = [argument.name for argument in self.library.signature(function).input_arg]
        if len(parameters) != len(arguments):
            raise LoadError(f"The graph is damaged: {name!r} miscounts {function!r}'s arguments.")
        for parameter, argument in zip(parameters, arguments, strict=True):
            self.add(f"{name}|.{parameter}", "Identity", [argument], [after])
        for node in list(body.values())[len(parameters) :]:
            self.place(_renamed(node, f"{name}|.", after))
        results = [Ref(f"{name}|.{ref.node}", ref.port) for ref in results]
        effects = [after, *(f"{name}|.{effect}" for effect in self.effects(function))]
        if function not in self.library.gradients:
            return self.gather(name, results, effects)
        gradient = compat.AttrValue(s=self.library.gradients[function].encode())
        count = compat.AttrValue(i=len(results))
        self.add(name, CUSTOM_GRADIENT, results + arguments, effects, f=gradient, results=count)
        return [Ref(name, port) for port in range(len(results))]

    def effects(self, function: str) -> list[str]:
        """The nodes that a call runs even when no result needs them."""
        declared = self.library.functions[function].control_ret
        body = self.library.body(function)[0].values()
        if declared or any(node.op == "Switch" for node in body):
            return sorted(declared.values())
        return [node.name for node in body if ops.is_stateful(node)]

    def choose(
        self, name: str, branches: list[str], inputs: list[Ref], case: int | None
    ) -> list[Ref]:
        """The first branch if `inputs[0]` is true, or equals `case`; otherwise the rest."""
        if len(branches) == 1:
            return self.call(name, branches[0], inputs[1:], inputs[0].node)
        predicate = inputs[0] if case is None else self.equals(name, inputs[0], case)
        for index, ref in enumerate(inputs):
            self.add(f"{name}|switch{index}", "Switch", [ref, predicate])
        sides = []
        for port, functions in ((1, branches[:1]), (0, branches[1:])):
            switched = [Ref(f"{name}|switch{index}", port) for index in range(len(inputs))]
            entered = self.gather(f"{name}|enter{port}", switched, [])
            results = self.choose(f"{name}|{port}", functions, entered, (case or 0) + 1)
            # Merging the selector too keeps the effects of a branch that has no results.
            done = self.add(f"{name}|done{port}", "Identity", entered[:1], [f"{name}|{port}"])
            sides.append([done, *results])
        merged = [
            self.add(f"{name}|merge{index}", "Merge", pair)
            for index, pair in enumerate(zip(*sides, strict=True))
        ]
        return self.gather(name, merged[1:], [merged[0].node])

    def equals(self, name: str, selector: Ref, case: int) -> Ref:
        int32 = compat.AttrValue(type=tf.int32.as_datatype_enum)
        value = compat.AttrValue(tensor=tf.make_tensor_proto(case, tf.int32))
        constant = self.add(f"{name}|case", "Const", [], [selector.node], value=value, dtype=int32)
        return self.add(f"{name}|chosen", "Equal", [selector, constant], T=int32)

    def loop(self, name: str, cond: str, body: str, inputs: list[Ref]) -> None:
        if not inputs:
            raise LoadError(f"The graph is damaged: the loop {name!r} has no variables.")
        frame = compat.AttrValue(s=f"{name}|frame".encode())
        slots = [f"{name}|{index}" for index in range(len(inputs))]
        for slot, ref in zip(slots, inputs, strict=True):
            entered = self.add(f"{slot}enter", "Enter", [ref], frame_name=frame)
            self.add(f"{slot}merge", "Merge", [entered, Ref(f"{slot}next")])
        merged = [Ref(f"{slot}merge") for slot in slots]
        test = self.call(f"{name}|cond", cond, merged, merged[0].node)
        predicate = self.add(f"{name}|continue", "LoopCond", test)
        for slot, ref in zip(slots, merged, strict=True):
            self.add(f"{slot}switch", "Switch", [ref, predicate])
        current = self.gather(f"{name}|trip", [Ref(f"{slot}switch", 1) for slot in slots], [])
        results = self.call(f"{name}|body", body, current, f"{name}|trip")
        for slot, ref in zip(slots, results, strict=True):
            self.add(f"{slot}next", "NextIteration", [ref])
        exits = [self.add(f"{slot}exit", "Exit", [Ref(f"{slot}switch")]) for slot in slots]
        self.gather(name, exits, [])


def _renamed(node: Node, prefix: str, after: str) -> Node:
    inputs = [Ref(prefix + ref.node, ref.port) for ref in node.inputs]
    # Without an edge from the call, a constant would float out of the loop or branch.
    controls = [prefix + control for control in node.controls] + ([] if inputs else [after])
    attrs = node.attrs
    if node.op == "Enter":
        frame = compat.AttrValue(s=prefix.encode() + ops.attr(node, "frame_name").s)
        attrs = {**attrs, "frame_name": frame}
    return Node(prefix + node.name, node.op, inputs, controls, attrs)
