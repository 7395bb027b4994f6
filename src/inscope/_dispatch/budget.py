"""Whether another trace is likely to pay for itself, and what to tell the user if not.

A trace costs as much as dozens of eager calls. It is counted and not timed, so that a program
does the same on every run.
"""

from __future__ import annotations

import collections

TRACES_BEFORE_WARNING = 8
FREE_TRACES = 32
HITS_FOR_A_TRACE = 16
"""Beyond the free ones, a trace must be earned by this many calls that a graph has served."""
FUNCTIONS_BEFORE_WARNING = 16


class Budget:
    """The traces of one function."""

    def __init__(self) -> None:
        self.calls = 0
        self._traces = self._declined = 0
        self._causes: collections.Counter[str] = collections.Counter()
        self._has_warned = False

    def allows_trace(self) -> bool:
        """Past its credit, it allows one ever more rarely, in case the calls have settled."""
        hits = self.calls - self._traces - self._declined
        if self._traces < FREE_TRACES + hits // HITS_FOR_A_TRACE:
            return True
        self._declined += 1
        return self._declined >= FREE_TRACES and self._declined.bit_count() == 1

    def note_trace(self, name: str, cause: str, may_stop: bool) -> str | None:
        """Gives the text of the function's one warning, when it is due."""
        self._traces += 1
        self._causes[cause] += 1
        is_due = self._causes[cause] >= TRACES_BEFORE_WARNING or self._traces >= FREE_TRACES
        if self._has_warned or not is_due:
            return None
        self._has_warned = True
        outlook = " If that goes on, the calls that no graph fits will run eagerly."
        text = f"{name} has been traced {self._traces} times: {cause}."
        return text + outlook if may_stop else text


class Births:
    """The compiled functions that one definition has given."""

    def __init__(self) -> None:
        self._in_a_row = self._calls_before = 0
        self._has_warned = False

    def note_function(self, name: str, calls: int) -> str | None:
        """The same, for a new function. `calls` is how many its forerunners have had in all."""
        is_brief = calls - self._calls_before < HITS_FOR_A_TRACE
        self._in_a_row, self._calls_before = self._in_a_row + 1 if is_brief else 0, calls
        if self._has_warned or self._in_a_row < FUNCTIONS_BEFORE_WARNING:
            return None
        self._has_warned = True
        return (
            f"{name} has been made into a new compiled function {self._in_a_row} times, and each "
            "is traced again. Compile it once, outside the loop or function that calls it."
        )
