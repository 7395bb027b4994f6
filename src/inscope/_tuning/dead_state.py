"""Dropping the loop variables that nothing reads.

A loop's gradient is built for every input, constants too, and the forward loop keeps a list of
values for each such gradient. Most are never asked for.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from inscope._compat import definitions
from inscope._tuning.functions import Function, Loop, loop_output

_Item = TypeVar("_Item")


def drop(function: Function) -> bool:
    """Returns whether there was any. Dropping some may leave others unread."""
    function.drop_unused_nodes()
    has_dropped = False
    for name, loop in function.loops.items():
        has_dropped |= drop(loop.cond) | drop(loop.body)
        live = _live_variables(loop, _read_outputs(function, name))
        if len(live) < len(loop.body.arguments):
            _keep(function, name, live)
            has_dropped = True
    return has_dropped


def _read_outputs(function: Function, name: str) -> set[int]:
    read = {each for node in function.nodes.values() for each in node.input}
    read.update(function.results)
    count = len(function.loops[name].body.arguments)
    return {index for index in range(count) if loop_output(name, index) in read}


def _live_variables(loop: Loop, read: set[int]) -> list[int]:
    # A `While` op must have a variable.
    live = read | _arguments_for(loop.cond, loop.cond.results) or {0}
    while True:
        needed = _arguments_for(loop.body, [loop.body.results[index] for index in live])
        if needed <= live:
            return sorted(live)
        live |= needed


def _arguments_for(function: Function, results: list[str]) -> set[int]:
    needed = function.needed_for([*results, *function.effects])
    return {index for index, name in enumerate(function.argument_names) if name in needed}


def _keep(function: Function, name: str, live: list[int]) -> None:
    def kept(items: Sequence[_Item]) -> list[_Item]:
        return [items[index] for index in live]

    node, loop = function.nodes[name], function.loops[name]
    node.input[:] = [*kept(node.input), *node.input[len(loop.body.arguments) :]]
    definitions.keep_loop_variables(node, live)
    function.redirect(
        {loop_output(name, old): loop_output(name, new) for new, old in enumerate(live)}
    )
    loop.body.results, loop.body.result_types = (
        kept(loop.body.results),
        kept(loop.body.result_types),
    )
    for inner in (loop.cond, loop.body):
        inner.arguments = kept(inner.arguments)
        inner.drop_unused_nodes()
