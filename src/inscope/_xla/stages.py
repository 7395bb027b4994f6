"""Cutting a function into stages that run in turn: those for XLA, and the others.

A node is in the first stage of its kind that comes after all that it needs or waits for. So effects
keep their order, among themselves and against whatever may fail.
"""

from __future__ import annotations

import collections
import copy
import dataclasses
from collections.abc import Collection
from typing import Any

from inscope._compat import definitions
from inscope._effects import traits
from inscope._tuning.functions import LOOPS, Function, is_stateful, producer
from inscope._xla import allowed, evaluator


@dataclasses.dataclass
class Stage:
    function: Function
    inputs: list[str]
    outputs: list[str]
    """Both as references of the whole function."""
    loops: list[str]
    """Those that may go to XLA. With none, the stage runs as it is."""


def obstacle(function: Function) -> str | None:
    """Why a function cannot run in stages. None if it can."""
    for node in filter(is_stateful, function.nodes.values()):
        if inner := function.within(node):
            if reason := next(filter(None, map(obstacle, inner)), None):
                return reason
        elif not traits.never_blocks(node.op):
            return f"its function has `{node.op}`, which may wait for another op"
        elif any(node.attr[name].i for name in ("seed", "seed2") if name in node.attr):
            return f"its function has a seeded `{node.op}`, of which a copy would repeat the draws"
    return None


def split(whole: Function, loops: Collection[str]) -> list[Stage]:
    """Uses `whole` up. A constant is copied into each stage that reads it."""
    levels = _levels(whole, loops)
    stages = []
    for level in sorted(set(levels.values())):
        names = [name for name in levels if levels[name] == level]
        later = (whole.nodes[name].input for name in levels if levels[name] > level)
        read = dict.fromkeys([*(each for found in later for each in found), *whole.results])
        own = set(names)
        outputs = [each for each in read if not each.startswith("^") and producer(each) in own]
        stages.append(_stage(whole, names, outputs, [name for name in names if name in loops]))
    return stages


def _is_shared(whole: Function, node: Any) -> bool:
    return node.op == "Const" and not node.input and f"{node.name}:output:0" not in whole.results


def _may_go(whole: Function, node: Any, loops: Collection[str]) -> bool:
    """A table's rows are gathered before XLA starts, so that it is not read whole."""
    if node.op in LOOPS:
        return node.name in loops
    if node.op == "ResourceGather" or allowed.has_text(node) or allowed.obstacle(whole, node):
        return False
    return node.op not in allowed.BRANCHES or evaluator.is_short(whole.within(node))


def _levels(whole: Function, loops: Collection[str]) -> dict[str, int]:
    """Each node's stage. Those for XLA are odd."""
    order = [node for node in whole.in_order() if not _is_shared(whole, node)]
    may_go = {node.name: _may_go(whole, node, loops) for node in order}
    users: dict[str, list[str]] = collections.defaultdict(list)
    for node in reversed(order):
        for name in map(producer, node.input):
            users[name].append(node.name)
        # An item that is added for TensorFlow's own kernels may have a shape of its own.
        if node.op == "TensorListPushBack" and not any(may_go[each] for each in users[node.name]):
            may_go[node.name] = False
    levels: dict[str, int] = {}
    for node in order:
        level = max((levels.get(name, 0) for name in map(producer, node.input)), default=0)
        levels[node.name] = level + (level % 2 != may_go[node.name])
    with_loops = {levels[name] for name in loops}
    # What only a later loop's stage needs, such as an empty list or a shape, belongs with that.
    for node in reversed(order):
        first_use = min(map(levels.__getitem__, users[node.name]), default=0)
        if may_go[node.name] and node.name not in loops and first_use in with_loops:
            levels[node.name] = first_use
    before = {level: sum(other < level for other in with_loops) for level in levels.values()}
    return {name: 2 * before[level] + (level in with_loops) for name, level in levels.items()}


def _stage(whole: Function, names: list[str], outputs: list[str], loops: list[str]) -> Stage:
    nodes = {name: copy.deepcopy(whole.nodes[name]) for name in names}
    arguments: dict[str, definitions.Argument] = {}

    def moved(reference: str) -> str:
        name = producer(reference)
        if name in whole.nodes and _is_shared(whole, whole.nodes[name]):
            nodes[name] = whole.nodes[name]
        if name in nodes:
            return reference
        if reference not in arguments:
            arguments[reference] = _argument(whole, reference, len(arguments))
        return arguments[reference].name

    own = set(names)
    for name in names:
        kept = [r for r in nodes[name].input if not r.startswith("^") or producer(r) in own]
        nodes[name].input[:] = list(map(moved, kept))
    types = (definitions.output_of(nodes[producer(each)], each)[1] for each in outputs)
    results = [definitions.declared(f"result_{index}", dtype) for index, dtype in enumerate(types)]
    awaited = {each[1:] for node in whole.nodes.values() for each in node.input if each[0] == "^"}
    effects = [name for name in names if name in awaited or name in whole.effects]
    inner = {name: loop for name, loop in whole.loops.items() if name in own}
    function = Function(
        whole.name,
        whole.attributes,
        list(arguments.values()),
        nodes,
        list(outputs),
        results,
        effects,
        inner,
    )
    return Stage(function, list(arguments), outputs, loops)


def _argument(whole: Function, reference: str, place: int) -> definitions.Argument:
    if (node := whole.nodes.get(producer(reference))) is None:
        return whole.arguments[whole.argument_names.index(reference)]
    return definitions.new_argument(
        f"from_a_stage_{place}", definitions.output_of(node, reference)[1]
    )
