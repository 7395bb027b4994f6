"""Group the nodes of a scope into plain nodes, loops and conds, in an order that can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from inscope._tf1 import ops
from inscope._tf1.graph import Node, Ref, in_dependency_order, malformed
from inscope._tf1.scopes import Scopes, forward_sources


@dataclass(eq=False)
class Cond:
    members: list[Node]
    predicate: Ref
    sides: tuple[Block, Block]  # false, true
    merges: list[Node]
    indexed: list[Node]  # the Merges whose `value_index` is read
    # Tensors that are read later without a Merge, each with the side that makes it.
    escapes: list[tuple[Ref, bool]]


@dataclass(eq=False)
class Loop:
    members: list[Node]
    test: Node  # the LoopCond
    header: Block  # runs once more than the body
    body: Block
    enters: list[Node]
    merges: list[Node]
    exits: list[tuple[Node, Node]]  # each Exit, and the Merge whose last value it gives


Block = list["Node | Cond | Loop"]
_Groups = dict[Hashable, list[Node]]


def structure(scopes: Scopes, fetches: Iterable[Ref]) -> Block:
    return _Builder(scopes, fetches).block(scopes.order, 0)


class _Builder:
    def __init__(self, scopes: Scopes, fetches: Iterable[Ref]) -> None:
        self.scopes, self.graph, self.home = scopes, scopes.graph, scopes.home
        # By producer, then by tensor. The empty name stands for the caller.
        self.readers: dict[str, dict[Ref, set[str]]] = defaultdict(lambda: defaultdict(set))
        for node in scopes.order:
            self.note_reads(node.name, node.inputs, [step.key for step in self.home[node.name]])
        for ref in fetches:
            self.note_reads("", [ref], [step.key for step in scopes.of(ref)])
        for node in scopes.order:
            if node.op == "Merge" and "indices" in node.attrs:
                pairs = zip(node.inputs, node.attrs["indices"].list.i, strict=True)
                self.note_reads(node.name, [Ref(r.node, 1) for r, index in pairs if index < 0], [])

    def note_reads(self, reader: str, inputs: list[Ref], keys: list[Ref | bytes]) -> None:
        for ref in (*inputs, *keys):
            if isinstance(ref, Ref):
                self.readers[ref.node][ref].add(reader)

    def block(self, nodes: list[Node], depth: int) -> Block:
        component = self.components(nodes, depth)
        groups = _grouped(nodes, lambda node: component[node.name])
        order = in_dependency_order(self.needs(groups))
        if len(order) < len(groups):
            groups = self.cut_cycles(nodes, depth, component, groups.keys() - order)
            order = in_dependency_order(self.needs(groups))
        return [self.unit(groups[key], depth) for key in order]

    def needs(self, groups: _Groups) -> dict[Hashable, set[Hashable]]:
        owner = {node.name: key for key, nodes in groups.items() for node in nodes}
        return {
            key: {owner.get(name, key) for n in nodes for name in forward_sources(self.graph, n)}
            - {key}
            for key, nodes in groups.items()
        }

    def atom(self, node: Node, depth: int) -> Hashable:
        """What cannot be split: the outermost loop around the node, or else the node."""
        home = self.home[node.name]
        return next((home[: d + 1] for d in range(depth, len(home)) if home[d].is_frame), node.name)

    def components(self, nodes: list[Node], depth: int) -> dict[str, Hashable]:
        """One predicate may guard many conds: only nodes that touch belong to the same one."""
        atoms = {node.name: self.atom(node, depth) for node in nodes}
        parent: dict[Hashable, Hashable] = {}

        def find(item: Hashable) -> Hashable:
            while (above := parent.get(item, item)) != item:
                parent[item] = parent.get(above, above)
                item = parent[item]
            return item

        for node in nodes:
            home = self.home[node.name]
            if len(home) == depth or home[depth].is_frame:
                continue
            for name in node.sources():
                theirs = self.home[name]
                if name in atoms and len(theirs) > depth and theirs[depth].key == home[depth].key:
                    parent[find(atoms[name])] = find(atoms[node.name])
                elif name in atoms and len(theirs) == depth and self.graph[name].op == "Switch":
                    parent[find((name, home[depth].key))] = find(atoms[node.name])
        return {name: find(atom) for name, atom in atoms.items()}

    def cut_cycles(
        self, nodes: list[Node], depth: int, component: dict[str, Hashable], stuck: set[Hashable]
    ) -> _Groups:
        """Cut a cond into stages where a path leaves it and comes back, as its gradient's does."""
        atoms = _grouped(nodes, lambda node: self.atom(node, depth))
        needs = self.needs(atoms)
        owner = {atom: component[members[0].name] for atom, members in atoms.items()}
        guarded = {
            atom for atom, members in atoms.items() if len(self.home[members[0].name]) > depth
        }
        stage: dict[Hashable, int] = {}
        for atom in in_dependency_order(needs):
            stages = (stage[n] + (n in guarded and owner[n] != owner[atom]) for n in needs[atom])
            stage[atom] = max(stages, default=0)
        for atom in atoms.keys() - stage.keys():
            raise malformed(atoms[atom][0], "follows a loop that depends on its own result")

        def piece(node: Node) -> Hashable:
            whole = component[node.name]
            return whole, stage[self.atom(node, depth)] if whole in stuck else 0

        return _grouped(nodes, piece)

    def unit(self, members: list[Node], depth: int) -> Node | Cond | Loop:
        home = self.home[members[0].name]
        if len(home) == depth:
            return members[0]
        key = home[depth].key
        return self.cond(members, key, depth) if isinstance(key, Ref) else self.loop(members, depth)

    def cond(self, members: list[Node], predicate: Ref, depth: int) -> Cond:
        sides = _grouped(members, lambda node: self.home[node.name][depth].side)
        inside = {node.name for node in members}
        escapes = [
            (ref, side)
            for side in (False, True)
            for node in sides.get(side, ())
            for ref, readers in self.readers[node.name].items()
            if not readers <= inside
        ]
        false, true = (self.block(sides.get(side, []), depth + 1) for side in (False, True))
        merges = sides.get(None, [])
        indexed = [merge for merge in merges if Ref(merge.name, 1) in self.readers[merge.name]]
        return Cond(members, predicate, (false, true), merges, indexed, escapes)

    def loop(self, members: list[Node], depth: int) -> Loop:
        tests = [n for n in members if n.op == "LoopCond" and len(self.home[n.name]) == depth + 1]
        if len(tests) != 1:
            raise malformed(members[0], f"enters a loop that has {len(tests)} LoopCond nodes")
        roles = _grouped(members, lambda node: self.role(node, Ref(tests[0].name), depth))
        merges = roles.get("merge", [])
        starts = {ref.node for merge in merges for ref in merge.inputs}
        for enter in roles["enter"]:
            if not ops.attr(enter, "is_constant").b and enter.name not in starts:
                raise malformed(enter, "has a value on the first trip only")
        if not starts <= {node.name for node in (*roles["enter"], *roles.get("next", ()))}:
            raise malformed(merges[0], "is in a loop whose NextIteration lies outside its body")
        exits = [(node, self.exited_merge(node, merges)) for node in roles.get("exit", ())]
        header, body = roles["header"], roles.get("body", [])
        blocks = self.block(header, depth + 1), self.block(body, depth + 2)
        return Loop(members, tests[0], *blocks, roles["enter"], merges, exits)

    def role(self, node: Node, test: Ref, depth: int) -> str:
        inner = self.home[node.name][depth + 1 :]
        if not inner and node.op == "Enter":
            return "enter"
        if not inner and node.op == "Merge" and "indices" not in node.attrs:
            return "merge"
        if inner and inner[0].key == test and inner[0].side:
            return "next" if node.op == "NextIteration" and len(inner) == 1 else "body"
        if inner and inner[0].key == test:
            if len(inner) > 1 or node.op not in ("Identity", "Exit"):
                raise malformed(node, "lies between a loop's last test and its Exit")
            return "exit" if node.op == "Exit" else "leaving"
        if not inner and node.op in ("NextIteration", "Exit"):
            raise malformed(node, "is not guarded by its loop's condition")
        return "header"

    def exited_merge(self, node: Node, merges: list[Node]) -> Node:
        source = self.graph[ops.origin(self.graph, node.inputs[0]).node]
        if source not in merges:
            raise malformed(node, "does not give a loop variable")
        return source


def _grouped(nodes: list[Node], key: Callable[[Node], Hashable]) -> _Groups:
    groups: _Groups = {}
    for node in nodes:
        groups.setdefault(key(node), []).append(node)
    return groups
