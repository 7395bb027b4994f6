"""How a program runs now, line by line, for `explain`."""

from __future__ import annotations

import ast
import dataclasses
import enum
from collections.abc import Iterator

from inscope._pieces import stretches
from inscope._pieces.gates import PieceGate, Plan, StatementGate
from inscope._pieces.program import Program
from inscope.errors import CompileError, Site

_NO_OPS = (
    "It runs no TensorFlow op, so it is left to Python.",
    "Where the order allows, move it out from between the ops, so that their pieces can join.",
)
_UNSTEADY = (
    "The number of ops that it runs keeps changing.",
    "Loop over a tensor, or pad to a fixed length, so that one graph serves each run.",
)
_OTHERWISE = "Keep what changes in tensors or variables, and make the variables once."


class Mark(str, enum.Enum):
    COMPILED = "compiled"
    PARTLY = "partly"
    PYTHON = "python"


@dataclasses.dataclass(frozen=True)
class Cut:
    site: Site
    reason: str
    remedy: str
    kind: str | None = None


def share_in_graphs(program: Program) -> float:
    """Of all the ops so far, those of the warm-up included."""
    eager = sum(plan.body.usage.eager for plan in program.roots)
    return program.graph_ops / max(program.graph_ops + eager, 1)


def running_plans(program: Program) -> list[Plan]:
    """The user's functions that run ops, and that Python still enters."""
    found = list(program.roots)
    for plan in found:
        for gate in _outside_pieces(plan):
            found += [callee for callee in gate.callees if callee not in found]
    with_ops = [p for p in found if p.is_users and (p.body.usage.largest or not p.body.usage.runs)]
    return [plan for plan in with_ops if plan in program.roots or _repeats(plan)]


def _repeats(plan: Plan) -> bool:
    return any(g.piece or not _is_set_up(g.usage.runs, plan.program) for g in plan.gates)


def _is_set_up(runs: int, program: Program) -> bool:
    """Code that ran too seldom to be compiled is of no interest beside code that was."""
    return program.traces > 0 and runs < program.settings.least_runs


def marks(plan: Plan) -> dict[int, Mark]:
    first = plan.unit.like.co_firstlineno
    last = plan.unit.original[-1].end_lineno or first
    marked = dict.fromkeys(range(first, last + 1), Mark.PYTHON)
    for gate in filter(_is_compiled, plan.gates):
        for line in range(gate.node.lineno, (gate.node.end_lineno or 0) + 1):
            if marked.get(line) is not Mark.COMPILED:
                marked[line] = Mark.COMPILED if isinstance(gate.node, ast.stmt) else Mark.PARTLY
    return marked


def cuts(program: Program) -> list[Cut]:
    """Each place once, although a refusal opens every statement on the way to it."""
    found: dict[tuple[str, int], Cut] = {}
    refused = [_of_error(error, error.site) for error in program.obstacles.errors if error.site]
    others = {plan.unit.like.co_filename for plan in program.plans if not plan.is_users}
    refused = [cut for cut in refused if cut.site.line and cut.site.filename not in others]
    own = [cut for plan in running_plans(program) for cut in _cuts_in(plan)]
    for cut in (*refused, *own):
        found.setdefault((cut.site.filename, cut.site.line), cut)
    return [found[place] for place in sorted(found)]


def _cuts_in(plan: Plan) -> Iterator[Cut]:
    code = plan.unit.like
    for gate in _outside_pieces(plan):
        if _is_set_up(gate.usage.runs, plan.program):
            continue
        site = Site(code.co_filename, gate.node.lineno, code.co_name)
        if isinstance(gate.obstacle, CompileError):
            is_placed = gate.obstacle.site is not None and gate.obstacle.site.line > 0
            yield _of_error(gate.obstacle, gate.obstacle.site if is_placed else site)  # type: ignore[arg-type]
        elif gate.obstacle is not None and gate.usage.largest:
            yield Cut(site, gate.obstacle, _OTHERWISE)
        elif gate.is_open and gate.usage.largest:
            yield Cut(site, *_UNSTEADY)
        elif isinstance(gate, StatementGate) and _parts_ops(gate):
            yield Cut(site, *_NO_OPS)


def _of_error(error: CompileError, site: Site) -> Cut:
    return Cut(site, error.reason, error.remedy, error.kind)


def _parts_ops(gate: StatementGate) -> bool:
    """Whether host code stands between ops of its block, or of one trip and the next."""
    index = gate.block.index(gate)
    before, after = (
        any(other.usage.largest for other in side)
        for side in (gate.block[:index], gate.block[index:])
    )
    is_nested = gate.block[0].node is not gate.plan.unit.body[0]
    return stretches.is_host_code(gate) and ((before or after) if is_nested else before and after)


def _is_compiled(gate: PieceGate) -> bool:
    return gate.piece is not None and gate.piece.traces > 0


def _outside_pieces(plan: Plan) -> list[PieceGate]:
    inside = {part for gate in filter(_is_compiled, plan.gates) for part in (gate, *gate.inner)}
    return [gate for gate in plan.gates if gate not in inside]
