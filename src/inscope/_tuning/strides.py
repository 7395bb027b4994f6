"""Several steps in each trip of a counted loop. The original loop then makes the last few.

A trip costs more than a small op does. Steps in one body also share what does not change, which
gains most of what hoisting would, and runs nothing for a loop that makes no trip.
"""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import tensorflow as tf

from inscope._tuning import counting
from inscope._tuning.functions import READS, Function, Loop, is_stateful, loop_output, producer

MOST_STEPS = 4
"""Twice as many gain a twentieth more, and cost the first call a fifth."""
MOST_NODES = 600
"""TensorFlow optimises the longer body during the first call, which must stay short."""
MARK = "__tuned"

_WRITES = frozenset({"AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"})


def lengthen(function: Function) -> None:
    for name, loop in list(function.loops.items()):
        lengthen(loop.body)
        steps = min(MOST_STEPS, MOST_NODES // max(len(loop.body.nodes), 1))
        if steps < 2 or not all(map(_can_be_copied, loop.body.nodes.values())):
            continue
        if cond := counting.condition_for(loop, steps):
            _put_before(function, name, Loop(cond, _Steps(loop.body).repeated(steps)))


def _can_be_copied(node: Any) -> bool:
    """A random op keeps its state in its kernel, so each copy would draw the same numbers."""
    if any(value.HasField("func") or value.list.func for value in node.attr.values()):
        return False
    if node.op in ("Enter", "Switch"):
        return False
    return not is_stateful(node) or node.op in READS | _WRITES


def _put_before(function: Function, name: str, loop: Loop) -> None:
    last, first = function.nodes[name], copy.deepcopy(function.nodes[name])
    first.name = f"{name}{MARK}0"
    function.nodes[first.name], function.loops[first.name] = first, loop
    variables = [loop_output(first.name, index) for index in range(len(loop.body.arguments))]
    last.input[:] = [*variables, f"^{first.name}"]
    if name in function.effects:
        function.effects.append(first.name)


class _Steps:
    def __init__(self, step: Function) -> None:
        self._step, self._order = step, step.in_order()
        self._body = dataclasses.replace(step, nodes={}, effects=[])
        self._writes = any(node.op in _WRITES for node in self._order)
        self._known: dict[Any, str] = {}

    def repeated(self, steps: int) -> Function:
        body, values = self._body, self._step.argument_names
        done: list[str] = []
        for number in range(steps):
            values = self._add_step(f"{MARK}{number}", values, done if self._writes else [])
            if body.effects:
                done = [f"^done{MARK}{number}"]
                body.add(done[0][1:], "NoOp", [f"^{effect}" for effect in body.effects])
        # A loop that TensorFlow lowers starts its next trip as soon as a result is there.
        for index, (value, output) in enumerate(zip(values, body.result_types, strict=True)):
            dtype = tf.compat.v1.AttrValue(type=output.type)
            body.add(f"result{MARK}{index}", "Identity", [value, *done], T=dtype)
        body.results = [f"result{MARK}{index}:output:0" for index in range(len(values))]
        body.drop_unused_nodes()
        return body

    def _add_step(self, suffix: str, values: list[str], earlier: list[str]) -> list[str]:
        """Copies the step with `values` as its arguments. Its effects wait for `earlier`."""
        given = dict(zip(self._step.argument_names, values, strict=True))
        names: dict[str, str] = {}

        def moved(reference: str) -> str:
            name = producer(reference)
            if name not in given:
                return reference.replace(name, names[name], 1)
            return f"^{producer(given[name])}" if reference.startswith("^") else given[name]

        for node in self._order:
            inputs = [*map(moved, node.input), *(earlier if is_stateful(node) else ())]
            if node.op == "Identity" and len(inputs) == 1 and node.name not in self._step.effects:
                given[node.name] = inputs[0]
            else:
                names[node.name] = self._copy(node, inputs, suffix)
        effects = [*self._body.effects, *(names[effect] for effect in self._step.effects)]
        self._body.effects = list(dict.fromkeys(effects))
        return [self._body.past_identities(moved(result)) for result in self._step.results]

    def _copy(self, node: Any, inputs: list[str], suffix: str) -> str:
        """A node that an earlier step has with the same inputs gives the same value."""
        key = node.name, tuple(inputs)
        if key not in self._known:
            twin = copy.deepcopy(node)
            twin.name, twin.input[:] = node.name + suffix, inputs
            self._known[key], self._body.nodes[twin.name] = twin.name, twin
        return self._known[key]
