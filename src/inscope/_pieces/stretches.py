"""Which statements are compiled together, and when."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from inscope._pieces import cuts
from inscope._pieces.piece import Piece, may_run

if TYPE_CHECKING:
    from inscope._pieces.gates import PieceGate, StatementGate

_ASSIGNMENTS = (ast.Assign, ast.AugAssign, ast.Pass)
_ARRANGING = ("zip", "list", "tuple", "dict", "len")
"""A guess at cheap calls, by their names. It decides what is tried, and never what it means."""


def review(gate: PieceGate) -> None:
    """Makes a piece of the stretch that starts at `gate`, if the time has come."""
    gate.next_review = gate.usage.runs + 1 + gate.usage.runs // 16
    if not (may_run() and _may_compile(gate)) or gate.usage.is_idle:
        return
    if hasattr(gate, "block"):
        stretch: Sequence[PieceGate] = _stretch_from(gate)  # type: ignore[arg-type]
    else:
        stretch = [gate] if gate.parent.is_open else []  # type: ignore[attr-defined]
    if stretch and _is_worth_it(stretch):
        piece = Piece(stretch)
        for member in stretch:
            member.piece = piece


def _may_compile(gate: PieceGate) -> bool:
    program = gate.plan.program
    # Every call that is a piece by itself has the same source, and its own obstacles.
    if gate.obstacle is None and gate.piece is None and not gate.plan.is_one_call:
        gate.obstacle = program.obstacles.within(gate.plan.unit.like, gate.node)
    is_recursive = gate.plan.body.is_reentered and gate.plan in gate.reached()
    if gate.obstacle is None and gate.piece is None and is_recursive:
        gate.obstacle = "It calls the function that it stands in."
    is_free = gate.piece is None and not gate.is_open
    return is_free and gate.usage.runs >= min(program.settings.least_runs, 1)


def _is_worth_it(stretch: Sequence[PieceGate]) -> bool:
    plan = stretch[0].plan
    size = sum(gate.usage.largest for gate in stretch)
    if size < plan.least_ops and stretch[0].usage.runs:
        return False
    return sum(gate.usage.waste for gate in stretch) >= plan.program.settings.price(size)


def _stretch_from(first: StatementGate) -> list[StatementGate]:
    """The longest stretch that starts and ends with ops, and holds no more Python than it must."""
    stretch = [first]
    following = first.block[first.block.index(first) + 1 :]
    for gate in itertools.takewhile(lambda g: not g.is_cut_before and _may_compile(g), following):
        if is_host_code(gate) and not cuts.unfinished(stretch):
            break
        stretch.append(gate)
    while stretch and (stretch[-1].usage.is_idle or cuts.unfinished(stretch)):
        stretch.pop()
    return stretch


def is_host_code(gate: StatementGate) -> bool:
    """Whether a statement without ops does enough in Python to be better left there."""
    if not gate.usage.is_idle:
        return False
    return not (isinstance(gate.node, _ASSIGNMENTS) and all(map(_is_plain, ast.walk(gate.node))))


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in _ARRANGING
    return not isinstance(node, ast.Lambda | ast.comprehension)
