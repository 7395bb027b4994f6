"""A GraphDef as plain Python: nodes, edges, pruning and ordering. Nothing here recurses."""

from __future__ import annotations

import difflib
import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from inscope.errors import LoadError

MAX_NODES = 1_000_000
MAX_NESTING = 64

FEED = "_Feed"
FEEDABLE_OPS = frozenset({"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"})

Key = TypeVar("Key", bound=Hashable)


class Ref(NamedTuple):
    """One output of one node."""

    node: str
    port: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"

    @classmethod
    def parse(cls, name: str) -> Ref:
        node, colon, port = name.rpartition(":")
        return cls(node, int(port)) if colon and port.isdecimal() else cls(name)


@dataclass(eq=False, slots=True)
class Node:
    """Nodes that we add have a `|` or `:` in their name, which TensorFlow's never have."""

    name: str
    op: str
    inputs: list[Ref] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    attrs: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.op} node {self.name!r}"

    def sources(self) -> Iterator[str]:
        for ref in self.inputs:
            yield ref.node
        yield from self.controls


Graph = dict[str, Node]


def malformed(node: Node, problem: str) -> LoadError:
    return LoadError(f"The graph's control flow is malformed: {node} {problem}.")


def check_size(count: int) -> None:
    if count > MAX_NODES:
        raise LoadError(f"The graph has more than {MAX_NODES:,} nodes, which is the limit.")


def check_nesting(depth: int, node: Node) -> None:
    if depth > MAX_NESTING:
        raise LoadError(
            f"Loops, branches or calls are nested more than {MAX_NESTING} deep at {node}, "
            "which is the limit."
        )


def listing(names: Iterable[object], limit: int = 12) -> str:
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest if shown else "none"


def parse_graph(graph_def: Any) -> Graph:
    check_size(len(graph_def.node))
    graph: Graph = {}
    for proto in graph_def.node:
        node = Node(proto.name, proto.op, attrs=proto.attr)
        if not isinstance(node.name, str) or not node.name or {"|", ":"} & set(node.name):
            raise LoadError(f"The graph is damaged: {node.name!r} is not a name for a node.")
        if node.name in graph:
            raise LoadError(f"The graph is damaged: two nodes are named {node.name!r}.")
        if node.op.startswith("_"):
            raise LoadError(f"{node} is internal to TensorFlow's runtime and cannot be loaded.")
        for name in proto.input:
            if name.startswith("^"):
                node.controls.append(name[1:])
            else:
                node.inputs.append(Ref.parse(name))
        graph[node.name] = node
    return graph


def similar_names(graph: Graph, name: str) -> list[str]:
    # Comparing with every name would take minutes on a large graph.
    leaf = name.rpartition("/")[2].lower()[:3]
    candidates = [other for other in graph if leaf in other.lower()]
    return difflib.get_close_matches(name, candidates, n=5)


def prune(graph: Graph, roots: Iterable[str], feeds: Collection[Ref] = ()) -> Graph:
    """Copy what `roots` depend on, in file order. A fed tensor becomes a node named after it."""
    kept: Graph = {str(ref): Node(str(ref), FEED) for ref in feeds}
    fed_placeholders = {ref.node for ref in feeds if graph[ref.node].op in FEEDABLE_OPS}
    pending = [(root, "the model") for root in roots]
    while pending:
        name, reader = pending.pop()
        if name in kept:
            continue
        if name not in graph:
            raise LoadError(f"The graph is damaged: {reader} reads {name!r}, which is missing.")
        node = graph[name]
        inputs = [Ref(str(ref)) if ref in feeds else ref for ref in node.inputs]
        controls = [control for control in node.controls if control not in fed_placeholders]
        kept[name] = Node(name, node.op, inputs, controls, node.attrs)
        pending.extend((source, repr(name)) for source in kept[name].sources())
    return {name: kept[name] for name in (*map(str, feeds), *graph) if name in kept}


def consumers_of(graph: Graph) -> dict[Ref, list[tuple[Node, int]]]:
    """For each tensor, the nodes that read it, and as which input."""
    consumers = defaultdict(list)
    for node in graph.values():
        for position, ref in enumerate(node.inputs):
            consumers[ref].append((node, position))
    return consumers


def in_dependency_order(needs: Mapping[Key, Collection[Key]]) -> list[Key]:
    """Ties keep the order of `needs`. Keys on or after a cycle are left out."""
    keys = list(needs)
    waiting = [len(needs[key]) for key in keys]
    followers = defaultdict(list)
    for position, key in enumerate(keys):
        for needed in needs[key]:
            followers[needed].append(position)
    ready = [position for position, count in enumerate(waiting) if not count]
    ordered = []
    while ready:
        key = keys[heapq.heappop(ready)]
        ordered.append(key)
        for position in followers.get(key, ()):
            waiting[position] -= 1
            if not waiting[position]:
                heapq.heappush(ready, position)
    return ordered
