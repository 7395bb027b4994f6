"""The generated function that serves a warm call:

def entry(target, args, kwargs):
    try:
        v0 = args[0]                    # nodes: paths to state, and host arithmetic
        if not (...): return c1         # guards, each with its own Miss
    except Exception:
        return c2
    out = run([v0, ...])
    ...                                 # the write-back, and the result
"""

from __future__ import annotations

import dataclasses
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._context import Guard, Node
from inscope._dispatch import recovery
from inscope._dispatch.fixed_reads import FixedReads
from inscope._dispatch.source import SourceCode, indented
from inscope._state.paths import Paths
from inscope._tracing.core.trace import Trace
from inscope._tracing.host import locks
from inscope._tracing.iteration import batches
from inscope._tracing.libraries import draws
from inscope._tracing.reads import access
from inscope.errors import CompileError, Site

_FIRST_STEP_LINE = 3
_NO_GRADIENT = "A gradient is taken through state that a call wrote before it raised an exception."


@dataclasses.dataclass(slots=True, eq=False)
class Miss:
    """Why an entry does not serve a call."""

    progress: int
    label: Any
    site: Site | None = None
    """Where the program reads the state that has changed. None for an argument."""


@dataclasses.dataclass(frozen=True)
class Refused:
    """What an entry gives for a call that is known not to compile."""

    error: CompileError


class Entry:
    __slots__ = ("__weakref__", "_watches", "call", "is_alive")

    def __init__(self, call: Callable[..., Any], paths: Paths) -> None:
        self.call, self.is_alive = call, True
        labels = {id(step.example): step.label for step in paths.steps[::-1] if type(step) is Node}
        held = (value for ref in paths.weakly_held if (value := ref()) is not None)
        own = weakref.ref(self)
        self._watches = [weakref.ref(v, _dropper(own, labels.get(id(v)))) for v in held]


def _dropper(reference: weakref.ref[Entry], label: str | None) -> Callable[[Any], None]:
    """An entry that is tied to a dead object can never hit, so its graph is freed at once."""
    miss = Miss(-1, label or "an object")  # Objects also die at exit, when our globals are gone.

    def drop(_: Any) -> None:
        if (entry := reference()) is not None and entry.is_alive:
            entry.call, entry.is_alive = lambda *_: miss, False

    return drop


def _misses(trace: Trace, steps: Sequence[Node | Guard]) -> list[Miss]:
    sites = {
        id(node): site
        for node, site in access.read_sites.of(trace).values()
        if not node.is_argument
    }
    for step in steps:
        for operand in step.operands if id(step) not in sites else ():
            if type(operand) is Node and (site := sites.get(id(operand))):
                sites[id(step)] = site
                break
    return [Miss(index, step.label, sites.get(id(step))) for index, step in enumerate(steps)]


def _checked(source: SourceCode, trace: Trace, steps: Sequence[Node | Guard]) -> list[str]:
    misses, fixed = _misses(trace, steps), FixedReads.among(steps)
    source.namespace.update({node.name: value for node, value in fixed.constants.items()})
    lines: dict[int, str] = {}
    covered = set(fixed.places)
    for place, step in enumerate(steps):
        if place in covered:
            if place == fixed.places[0]:
                miss = f"{source.name_for(misses)}[{source.call(fixed.first_changed)}]"
                lines[place] = f"if not {source.call(fixed.are_unchanged)}: return {miss}"
        elif type(step) is Guard:
            holds = source.fill(step.template, step.operands)
            lines[place] = f"if not ({holds}): return {source.name_for(misses[place])}"
        elif type(step) is Node and step not in fixed.constants:
            lines[place] = f"{step.name} = {source.fill(step.template, step.operands)}"
    failed = source.call(_miss_at_error, source.name_for([misses[place] for place in lines]))
    body = indented(lines.values() or ["pass"])
    return ["try:", *body, "except Exception:", f"    return {failed}"]


def _miss_at_error(misses: list[Miss]) -> Miss:
    return misses[sys.exc_info()[2].tb_lineno - _FIRST_STEP_LINE]  # type: ignore[union-attr]


def _define(source: SourceCode, body: list[str]) -> Any:
    return source.define(["def entry(target, args, kwargs):", *indented(body)])


def running(
    source: SourceCode, trace: Trace, runner: Any, ending: list[str], exits: list[Any]
) -> list[str]:
    """Runs the graph and writes back. `exits` has the lines for each exception it may raise."""
    feeds = f"[{', '.join(node.name for node in trace.inputs)}]"
    plan = recovery.plan.of(trace)
    lines = [
        *_taking(source, batches.plan.of(trace), plan),
        *(f"{n.name} = {source.fill(n.template, n.operands)}" for n in draws.steps.of(trace)),
        "try:",
        f"    out = {plan.running(source, runner.run, runner.function)}({feeds})",
        f"except {source.name_for(tf.errors.OpError)} as error:",
        f"    number, out = {source.call(plan.after, 'error')}",
        "else:",
        *indented([*_forgetting(source, batches.plan.of(trace)), *ending]),
        "if number is None: return out",
    ]
    if exits:
        error = CompileError("run-time-check", trace.name, _NO_GRADIENT, trace.origin)
        lines.append(source.call(runner.forbid_gradients, "out", feeds, source.name_for(error)))
    for number, exit_lines in enumerate(exits):
        lines += [f"if number == {number}:", *indented(exit_lines)]
    return lines


def _taking(source: SourceCode, taking: batches.Plan, plan: recovery.Recovery) -> list[str]:
    if not taking.iterators:
        return []
    return [
        f"out = {source.call(taking.taker.take, *(node.name for node in taking.iterators))}",
        f"if type(out) is not list: return {source.call(plan.after_taking, 'out')}",
        f"[{', '.join(node.name for node in taking.tensors)}] = out",
    ]


def _forgetting(source: SourceCode, taking: batches.Plan) -> list[str]:
    """An entry must keep no iterator alive, since that holds its pipeline's threads and buffers."""
    return [source.call(taking.taker.forget)] if taking.iterators else []


def checked_entry(source: SourceCode, trace: Trace, body: list[str]) -> Entry:
    call = _define(source, [*_checked(source, trace, trace.paths.steps), *body])
    call = locks.holding(list(locks.needed.of(trace).values()), call)
    return Entry(call, trace.paths)


def single_use(source: SourceCode, trace: Trace, body: list[str]) -> Any:
    """Runs the call that was traced, from the values that the trace saw."""
    entry = _define(source, body)
    nodes = (step for step in trace.paths.steps if type(step) is Node)
    entry.__globals__.update({node.name: node.example for node in nodes})
    return entry


def refusing_entry(trace: Trace, error: CompileError) -> Entry:
    """Hits for calls of the same kind as the refused one, whatever their numbers and shapes."""
    source = SourceCode()
    steps = [s for s in trace.paths.steps if not (type(s) is Guard and s.on_quantity)]
    needed = {id(o) for step in steps if type(step) is Guard for o in step.operands}
    for step in reversed(steps):
        if id(step) in needed:
            needed.update(map(id, step.operands))
    steps = [step for step in steps if type(step) is Guard or id(step) in needed]
    lines = [*_checked(source, trace, steps), f"return {source.name_for(Refused(error))}"]
    return Entry(_define(source, lines), trace.paths)
