"""What `explain` returns: plain data that prints well in a terminal and in a notebook."""

from __future__ import annotations

import collections
import dataclasses
import html
import linecache
from collections.abc import Iterator
from typing import Any

from inscope._compat.functions import Function
from inscope._dispatch import records
from inscope._dispatch.caller import caller_of
from inscope._pieces import decorator, survey
from inscope._pieces.gates import Plan
from inscope._pieces.program import Program, programs
from inscope.errors import Site

_MOST_LISTED = 12
_SHADES = {"compiled": "rgba(0,160,80,0.18)", "partly": "rgba(230,170,0,0.18)", "python": "none"}


@dataclasses.dataclass(frozen=True)
class Finding:
    """A line of the user's source, and what there is to say about it."""

    filename: str
    line: int
    source: str
    reason: str
    kind: str | None = None
    remedy: str | None = None

    def __str__(self) -> str:
        advice = filter(None, [self.reason, self.remedy, self.kind and f"[{self.kind}]"])
        return f"{self.filename}:{self.line}: {self.source}  -- {' '.join(advice)}"


@dataclasses.dataclass(frozen=True)
class Line:
    number: int
    mark: str
    """How it runs: "compiled", "python", or "partly" where only an expression is compiled."""
    source: str

    def __str__(self) -> str:
        return f"{self.number:>4} {self.mark if self.source else '':8} | {self.source}".rstrip()


@dataclasses.dataclass(frozen=True)
class Listing:
    """The source of one function that runs in pieces."""

    name: str
    filename: str
    lines: list[Line]


@dataclasses.dataclass(frozen=True)
class FunctionReport:
    name: str
    location: str
    calls: int
    traces: int
    eager_calls: int
    causes: list[str] = dataclasses.field(default_factory=list)
    """Why each trace was made."""
    carried: list[str] = dataclasses.field(default_factory=list)
    """The state that is written back after the graph has run."""
    guarded: list[str] = dataclasses.field(default_factory=list)
    """What the newest trace checks before each call."""
    fallbacks: list[Finding] = dataclasses.field(default_factory=list)
    wrong_under_tf_function: list[Finding] = dataclasses.field(default_factory=list)
    loops: list[Finding] = dataclasses.field(default_factory=list)
    """Whether each runs under XLA, or why not."""
    piece_traces: int = 0
    share_in_graphs: float | None = None
    """Of the ops of the calls that ran in pieces. None if no call did."""
    cuts: list[Finding] = dataclasses.field(default_factory=list)
    listings: list[Listing] = dataclasses.field(default_factory=list)

    def summary(self) -> str:
        if self.share_in_graphs is None:
            return f"{self.calls} calls, {self.traces} traces, {self.eager_calls} run eagerly"
        return (
            f"{self.calls} calls, {self.eager_calls} run in pieces, {self.piece_traces} traces of "
            f"pieces, {self.share_in_graphs:.0%} of their ops in graphs"
        )

    def sections(self) -> Iterator[tuple[str, list[str]]]:
        counted = collections.Counter(self.causes).items()
        sections = {
            "traced for": [cause if n == 1 else f"{cause} ({n} times)" for cause, n in counted],
            "state carried": self.carried,
            "guarded": self.guarded,
            "loops": list(map(str, self.loops)),
            "refused": list(map(str, self.fallbacks)),
            "plain tf.function would get wrong": list(map(str, self.wrong_under_tf_function)),
        }
        for title, lines in sections.items():
            more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
            if lines:
                yield title, [*lines[:_MOST_LISTED], *more]
        if self.cuts:
            yield "cut at", list(map(str, self.cuts))


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    functions: list[FunctionReport]

    def to_dict(self) -> dict[str, Any]:
        """The whole report, fit for `json.dump`."""
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        lines = []
        for function in self.functions:
            lines.append(f"{function.name} ({function.location}): {function.summary()}")
            for title, items in function.sections():
                lines += [f"  {title}:", *(f"    {item}" for item in items)]
            for listing in function.listings:
                lines.append(f"  {listing.name} ({listing.filename}):")
                lines += [f"    {line}" for line in listing.lines]
        return "\n".join(lines) or "No compiled function has been called."

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, self.functions)) or f"<p>{self}</p>"


def _as_html(function: FunctionReport) -> str:
    rows = "".join(
        f"<tr><th>{title}</th><td style='text-align:left'>"
        + "<br>".join(f"<code>{html.escape(item)}</code>" for item in items)
        + "</td></tr>"
        for title, items in function.sections()
    )
    heading = html.escape(f"{function.name} ({function.location})")
    listings = "".join(map(_listing_as_html, function.listings))
    return f"<h4>{heading}</h4><p>{function.summary()}</p><table>{rows}</table>{listings}"


def _listing_as_html(listing: Listing) -> str:
    lines = "\n".join(
        f"<span style='background:{_SHADES[line.mark]}'>{html.escape(str(line))}</span>"
        for line in listing.lines
    )
    return f"<p>{html.escape(f'{listing.name} ({listing.filename})')}</p><pre>{lines}</pre>"


def _finding(
    site: Site | None, reason: str, kind: str | None = None, remedy: str | None = None
) -> Finding:
    filename, line = (site.filename, site.line) if site else ("<unknown>", 0)
    source = linecache.getline(filename, line).strip()
    return Finding(filename, line, source, reason, kind, remedy)


def _location(site: Site | None) -> str:
    return f"{site.filename}:{site.line}" if site else "unknown"


def _of_loops(loops: records.Loops, definition: Site | None) -> list[Finding]:
    return [_finding(site or definition, fate) for site, fate in loops.fates.items()]


def _of_record(record: records.Record) -> FunctionReport:
    return FunctionReport(
        name=record.name,
        location=_location(record.site),
        calls=record.calls,
        traces=record.traces,
        eager_calls=record.eager_calls,
        causes=list(record.causes),
        carried=list(record.carried),
        guarded=list(record.guarded),
        fallbacks=[_finding(e.site, e.reason, e.kind, e.remedy) for e in record.refusals.values()],
        wrong_under_tf_function=[_finding(site, reason) for site, reason in record.pitfalls],
        loops=_of_loops(record.loops, record.site),
    )


def _listings(plans: list[Plan]) -> list[Listing]:
    """The statements of a module, which are outlined one by one, make one listing."""
    marks: dict[tuple[str, str], dict[int, survey.Mark]] = collections.defaultdict(dict)
    for plan in plans:
        name = plan.unit.qualified_name.rpartition("<locals>.")[2]
        marks[name, plan.unit.like.co_filename].update(survey.marks(plan))
    return [
        Listing(name, file, [_line(file, number, marked[number]) for number in sorted(marked)])
        for (name, file), marked in marks.items()
    ]


def _line(filename: str, number: int, mark: survey.Mark) -> Line:
    return Line(number, mark.value, linecache.getline(filename, number).rstrip())


def _report(record: records.Record | None, program: Program | None) -> FunctionReport:
    """A function under `compile` has a program alone, and one that was refused has both."""
    if program is None:
        assert record is not None
        return _of_record(record)
    calls = program.calls
    whole = FunctionReport(program.name, _location(program.site), calls, program.traces, calls)
    whole = whole if record is None else _of_record(record)
    return dataclasses.replace(
        whole,
        loops=[*whole.loops, *_of_loops(program.loops, program.site)],
        piece_traces=program.traces,
        causes=[*whole.causes, *program.causes],
        share_in_graphs=survey.share_in_graphs(program),
        cuts=[_finding(c.site, c.reason, c.kind, c.remedy) for c in survey.cuts(program)],
        listings=_listings(survey.running_plans(program)),
    )


def explain(function: Any) -> Report:
    if function is None:
        called = {key: record for key, record in list(records.records.items()) if record.calls}
        reports = [_report(called.get(key), programs.get(key)) for key in called | programs]
        return Report([report for report in reports if report.calls])
    if program := decorator.program_of(function):
        return Report([_report(None, program)])
    function = getattr(function, "__func__", function)
    if not isinstance(function, Function):
        raise TypeError(f"`explain` takes a compiled function, not {type(function).__name__}.")
    caller = caller_of(function)
    key = caller.name, caller.site
    return Report([_report(records.record_for(*key), programs.get(key))])
