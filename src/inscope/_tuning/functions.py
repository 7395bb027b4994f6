"""A `FunctionDef` in a form that is easy to change, with its loops opened.

A reference to a tensor is `argument` or `node:output:index`, and `^node` waits for a node.
"""

from __future__ import annotations

import dataclasses
import graphlib
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from inscope._compat import definitions

LOOPS = ("While", "StatelessWhile")
READS = frozenset({"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"})


@dataclasses.dataclass
class Loop:
    cond: Function
    body: Function


@dataclasses.dataclass
class Function:
    name: str
    attributes: dict[str, Any]
    arguments: list[definitions.Argument]
    nodes: dict[str, Any]
    results: list[str]
    result_types: list[Any]
    effects: list[str]
    """The nodes that run even if no result needs them."""
    loops: dict[str, Loop] = dataclasses.field(default_factory=dict)

    @property
    def argument_names(self) -> list[str]:
        return [argument.name for argument in self.arguments]

    def needed_for(self, references: Iterable[str]) -> set[str]:
        """The nodes and arguments that `references` are computed from, or wait for."""
        found, pending = set(), list(map(producer, references))
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += map(producer, self.nodes[name].input if name in self.nodes else ())
        return found

    def drop_unused_nodes(self) -> None:
        needed = self.needed_for([*self.results, *self.effects])
        self.nodes = {name: node for name, node in self.nodes.items() if name in needed}
        self.loops = {name: loop for name, loop in self.loops.items() if name in needed}

    def in_order(self) -> list[Any]:
        """Each node comes after those that it needs."""
        needs = {name: map(producer, node.input) for name, node in self.nodes.items()}
        order = graphlib.TopologicalSorter(needs).static_order()
        return [self.nodes[name] for name in order if name in self.nodes]

    def redirect(self, moved: dict[str, str]) -> None:
        for node in self.nodes.values():
            if not moved.keys().isdisjoint(node.input):
                node.input[:] = [moved.get(reference, reference) for reference in node.input]
        self.results = [moved.get(reference, reference) for reference in self.results]

    def past_identities(self, reference: str) -> str:
        while (node := self.nodes.get(producer(reference))) and node.op == "Identity":
            reference = node.input[0]
        return reference

    def within(self, node: Any) -> list[Function]:
        """The functions that one of its nodes runs."""
        if node.name in self.loops:
            return [self.loops[node.name].cond, self.loops[node.name].body]
        return list(map(read, definitions.functions_of(node)))

    def add(self, name: str, op: str, inputs: Iterable[str], **attributes: Any) -> None:
        self.nodes[name] = tf.compat.v1.NodeDef(name=name, op=op, input=inputs, attr=attributes)


def producer(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def loop_output(name: str, index: int) -> str:
    return f"{name}:output:{index}"


def is_stateful(node: Any) -> bool:
    return definitions.is_stateful(node.op)


def only_reads(function: Function) -> bool:
    """Whether running it again, or running a copy of it, changes nothing."""
    for node in filter(is_stateful, function.nodes.values()):
        if inner := function.within(node):
            if not all(map(only_reads, inner)):
                return False
        elif node.op not in READS and node.op != "Assert":
            return False
    return True


def read(name: str) -> Function:
    """The function that TensorFlow's runtime has under `name`."""
    source = definitions.registered(name)
    outputs = source.signature.output_arg
    stateful = [node.name for node in source.node_def if is_stateful(node)]
    return Function(
        name,
        definitions.portable_attributes(source),
        definitions.arguments_of(source),
        {node.name: node for node in source.node_def},
        [source.ret[output.name] for output in outputs],
        list(outputs),
        list(dict.fromkeys([*source.control_ret.values(), *stateful])),
        {node.name: _read_loop(node) for node in source.node_def if node.op in LOOPS},
    )


def _read_loop(node: Any) -> Loop:
    return Loop(read(node.attr["cond"].func.name), read(node.attr["body"].func.name))


def write(function: Function, rename: Callable[[str], str]) -> list[Any]:
    """The definitions of the function's loops, and last its own."""
    written = []
    for name, loop in function.loops.items():
        for role, inner in (("cond", loop.cond), ("body", loop.body)):
            written += write(inner, rename)
            function.nodes[name].attr[role].func.name = written[-1].signature.name
    own = definitions.define(
        rename(function.name),
        function.attributes,
        function.arguments,
        function.nodes.values(),
        list(zip(function.result_types, function.results, strict=True)),
        function.effects,
    )
    return [*written, own]
