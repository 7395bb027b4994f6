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
from inscope.errors import Site

_MOST_LISTED = 12


@dataclasses.dataclass(frozen=True)
class Finding:
    """A line of the user's source, and what there is to say about it."""

    filename: str
    line: int
    source: str
    reason: str
    kind: str | None = None

    def __str__(self) -> str:
        kind = f" [{self.kind}]" if self.kind else ""
        return f"{self.filename}:{self.line}: {self.source}  -- {self.reason}{kind}"


@dataclasses.dataclass(frozen=True)
class FunctionReport:
    name: str
    location: str
    calls: int
    traces: int
    eager_calls: int
    causes: list[str]
    """Why each trace was made."""
    carried: list[str]
    """The state that is written back after the graph has run."""
    guarded: list[str]
    """What the newest trace checks before each call."""
    fallbacks: list[Finding]
    wrong_under_tf_function: list[Finding]

    def summary(self) -> str:
        return f"{self.calls} calls, {self.traces} traces, {self.eager_calls} run eagerly"

    def sections(self) -> Iterator[tuple[str, list[str]]]:
        counted = collections.Counter(self.causes).items()
        sections = {
            "traced for": [cause if n == 1 else f"{cause} ({n} times)" for cause, n in counted],
            "state carried": self.carried,
            "guarded": self.guarded,
            "refused": list(map(str, self.fallbacks)),
            "plain tf.function would get wrong": list(map(str, self.wrong_under_tf_function)),
        }
        for title, lines in sections.items():
            more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
            if lines:
                yield title, [*lines[:_MOST_LISTED], *more]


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
    return f"<h4>{heading}</h4><p>{function.summary()}</p><table>{rows}</table>"


def _finding(site: Site | None, reason: str, kind: str | None = None) -> Finding:
    filename, line = (site.filename, site.line) if site else ("<unknown>", 0)
    return Finding(filename, line, linecache.getline(filename, line).strip(), reason, kind)


def _of_record(record: records.Record) -> FunctionReport:
    return FunctionReport(
        name=record.name,
        location=f"{record.site.filename}:{record.site.line}" if record.site else "unknown",
        calls=record.calls,
        traces=record.traces,
        eager_calls=record.eager_calls,
        causes=list(record.causes),
        carried=list(record.carried),
        guarded=list(record.guarded),
        fallbacks=[_finding(e.site, e.reason, e.kind) for e in record.refusals.values()],
        wrong_under_tf_function=[_finding(site, reason) for site, reason in record.pitfalls],
    )


def explain(function: Any) -> Report:
    if function is None:
        return Report([_of_record(r) for r in list(records.records.values()) if r.calls])
    function = getattr(function, "__func__", function)
    if not isinstance(function, Function):
        raise TypeError(f"`explain` takes a compiled function, not {type(function).__name__}.")
    caller = caller_of(function)
    return Report([_of_record(records.record_for(caller.name, caller.site))])
