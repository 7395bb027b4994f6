"""Bringing the loops of a called function into its caller, where the other passes see them.

Keras 2's recurrent layers and loaded models keep their loops in functions of their own.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import definitions
from inscope._tuning import functions
from inscope._tuning.functions import Function, producer


def inline_loops(function: Function) -> None:
    for node in list(function.nodes.values()):
        if definitions.is_plain_call(node):
            callee = functions.read(node.attr["f"].func.name)
            inline_loops(callee)
            if callee.loops and functions.only_reads(callee):
                _inline(function, node, callee)


def _inline(function: Function, call: Any, callee: Function) -> None:
    """A `NoOp` takes the call's name, for the nodes that wait for it."""
    given = dict(zip(callee.argument_names, call.input, strict=False))
    awaited = call.input[len(given) :]

    def moved(reference: str) -> str:
        name = producer(reference)
        if name not in given:
            return reference.replace(name, f"{call.name}/{name}", 1)
        return f"^{producer(given[name])}" if reference.startswith("^") else given[name]

    for name, node in callee.nodes.items():
        node.name, node.input[:] = moved(name), [*map(moved, node.input), *awaited]
        function.nodes[node.name] = node
    function.loops.update({moved(name): loop for name, loop in callee.loops.items()})
    effects = list(map(moved, callee.effects))
    function.effects += effects
    ends = [f"^{name}" for name in (*effects, *map(moved, callee.loops))]
    function.nodes[call.name] = tf.compat.v1.NodeDef(
        name=call.name, op="NoOp", input=dict.fromkeys([*ends, *awaited])
    )
    function.redirect({f"{call.name}:output:{i}": moved(r) for i, r in enumerate(callee.results)})
