"""One read of a variable in place of several that no write comes between.

An optimizer reads its rate and its step again for each weight. Once those reads are one,
TensorFlow itself merges all that is computed from them.
"""

from __future__ import annotations

import re

from inscope._tuning.functions import Function, is_stateful

_ORDERED = re.compile(
    r".*Variable.*|Resource.*|.*Random.*|Rng.*|Assert|IteratorGetNext.*|While|VarHandleOp"
)


def merge(function: Function) -> None:
    """A read waits for the last write before it, so reads with equal inputs give one value."""
    if not _shows_every_write(function):
        return
    arguments = set(function.argument_names)
    first: dict[frozenset[str], str] = {}
    moved: dict[str, str] = {}
    for name, node in function.nodes.items():
        if node.op == "ReadVariableOp" and node.input[0] in arguments:
            kept = first.setdefault(frozenset(node.input), name)
            if kept != name:
                moved |= {f"{name}:value:0": f"{kept}:value:0", f"^{name}": f"^{kept}"}
    function.redirect(moved)
    function.effects = [name for name in function.effects if f"^{name}" not in moved]
    function.drop_unused_nodes()
    for loop in function.loops.values():
        merge(loop.body)


def _shows_every_write(function: Function) -> bool:
    """A callback may write a variable that is not among its inputs."""
    if not all(
        _ORDERED.fullmatch(node.op) for node in function.nodes.values() if is_stateful(node)
    ):
        return False
    parts = (part for loop in function.loops.values() for part in (loop.cond, loop.body))
    return all(map(_shows_every_write, parts))
