"""Where a stretch is cut, once its piece has been refused or has stopped paying."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from inscope._pieces import obstacles
from inscope._pieces.liveness import blocks_of
from inscope._pieces.obstacles import Obstacle, Place
from inscope.errors import CompileError

if TYPE_CHECKING:
    from inscope._pieces.gates import PieceGate


def unfinished(stretch: Sequence[PieceGate]) -> bool:
    """Whether a `with` in `stretch` binds a name that is read later, as a tape is for its gradient.

    A tape cannot leave a graph, so the two belong in one piece or in none.
    """
    liveness, last = stretch[0].plan.unit.liveness, stretch[-1].node
    entered = (liveness.entered_by(g.node) for g in stretch if isinstance(g.node, ast.With))
    return any(names & liveness.after[last] for names in entered)


def at_obstacle(stretch: Sequence[PieceGate], obstacle: Obstacle) -> None:
    plan = stretch[0].plan
    index = _index_of(stretch, obstacle.path)
    if index is None:
        everywhere(stretch, obstacle.error)
        return
    _dissolve(stretch)
    gate = stretch[index]
    if index and obstacle.may_have_earlier_cause:
        _cut_before(gate)
        plan.program.obstacles.errors.append(obstacle.error)
        return
    gate.obstacle = obstacle.error
    is_simple = isinstance(gate.node, ast.expr) or not any(blocks_of(gate.node))
    plan.program.obstacles.add(obstacle, is_certain=is_simple and len(obstacle.path) == 1)


def round_cause(stretch: Sequence[PieceGate], place: Place | None, reason: str) -> None:
    """Sets apart the statement that reads what keeps changing, or else each of them."""
    index = _index_of(stretch, [place] if place else [])
    if index is None and place and _open_way_to(stretch, place, reason):
        return
    if index is None or not _places_to_cut(stretch, (index, index + 1)):
        everywhere(stretch, reason)


def _open_way_to(stretch: Sequence[PieceGate], place: Place, reason: str) -> bool:
    """Opens the calls that lead to `place` in a callee, since each would fail in the same way."""
    own = [gate for member in stretch for gate in (member, *member.inner)]
    below = {gate: None for member in stretch for plan in member.reached() for gate in plan.gates}
    leading = [gate for gate in (*own, *below) if any(plan.holds(place) for plan in gate.reached())]
    if leading:
        _dissolve(stretch)
    for gate in leading:
        if gate.piece is None:
            gate.obstacle = gate.obstacle or reason
    return bool(leading)


def everywhere(stretch: Sequence[PieceGate], reason: CompileError | str) -> None:
    if not _places_to_cut(stretch, range(len(stretch))):
        _dissolve(stretch)
        stretch[0].obstacle = reason


def _places_to_cut(stretch: Sequence[PieceGate], indices: Sequence[int]) -> bool:
    """Cuts before each of `indices` that parts no tape from its gradient. False if none is left."""
    found = [i for i in indices if 0 < i < len(stretch) and not unfinished(stretch[:i])]
    if found:
        _dissolve(stretch)
    for index in found:
        _cut_before(stretch[index])
    return bool(found)


def _cut_before(gate: Any) -> None:
    gate.is_cut_before = True


def _dissolve(stretch: Sequence[PieceGate]) -> None:
    for gate in stretch:
        gate.piece, gate.next_review = None, 0


def _index_of(stretch: Sequence[PieceGate], path: Sequence[Place]) -> int | None:
    """The statement that holds the outermost place of `path`."""
    code = stretch[0].plan.unit.like
    holders = (i for p in path for i, g in enumerate(stretch) if obstacles.holds(code, g.node, p))
    return next(holders, None)
