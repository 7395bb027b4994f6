"""What is remembered about each function for `explain`. It holds text and counts only."""

from __future__ import annotations

import collections
import dataclasses
import logging

from inscope import _xla
from inscope._context import Guard
from inscope._dispatch.budget import Births
from inscope._tracing.core.trace import Trace
from inscope._tracing.host import effects
from inscope._tracing.reads import access
from inscope.errors import CompileError, Site

logger = logging.getLogger("inscope")
_MOST_KEPT = 200


class Loops:
    """Whether the loops that each line has built run under XLA, or why not."""

    def __init__(self) -> None:
        self.fates: dict[Site | None, str] = {}

    def note(self, site: Site | None, fate: str) -> None:
        """A new trace does not hide what has become of an earlier one's loop."""
        if fate != _xla.NOT_HOT or site not in self.fates:
            self.fates[site] = fate


@dataclasses.dataclass(eq=False)
class Record:
    name: str
    site: Site | None
    calls: int = 0
    traces: int = 0
    eager_calls: int = 0
    births: Births = dataclasses.field(default_factory=Births)
    causes: collections.deque[str] = dataclasses.field(
        default_factory=lambda: collections.deque(maxlen=_MOST_KEPT)
    )
    carried: dict[str, None] = dataclasses.field(default_factory=dict)
    guarded: list[str] = dataclasses.field(default_factory=list)
    refusals: dict[str, CompileError] = dataclasses.field(default_factory=dict)
    pitfalls: dict[tuple[Site, str], None] = dataclasses.field(default_factory=dict)
    """Each line that plain `tf.function` would get wrong, and why."""
    loops: Loops = dataclasses.field(default_factory=Loops)

    def note_trace(self, trace: Trace, cause: str) -> None:
        self.traces += 1
        self.causes.append(cause)
        logger.info("Traced %s: %s", self.name, cause)
        if trace.refusal is not None:
            self.refusals.setdefault(str(trace.refusal), trace.refusal)
            self.note_pitfall(trace.refusal.site, f"is refused: {trace.refusal.reason}")
            return
        labels = (step.label for step in trace.paths.steps if type(step) is Guard)
        self.guarded = list(dict.fromkeys(label for label in labels if isinstance(label, str)))
        for label, site in access.write_sites.of(trace).values():
            if len(self.carried) < _MOST_KEPT:
                self.carried[label] = None
            self.note_pitfall(site, f"would change `{label}` only while tracing")
        for site in effects.places.of(trace):
            self.note_pitfall(site, "would run only while tracing")

    def note_pitfall(self, site: Site | None, reason: str) -> None:
        if site is not None and len(self.pitfalls) < _MOST_KEPT:
            self.pitfalls[site, reason] = None


records: dict[tuple[str, Site | None], Record] = {}
"""By name and place, so that a function that is made again and again has one record."""


def record_for(name: str, site: Site | None) -> Record:
    return records.setdefault((name, site), Record(name, site))
