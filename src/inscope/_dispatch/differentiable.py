"""Gives a function's runner what it needs for a call under a tape."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

from inscope._compat import execution, functions
from inscope._gradients.taped import Taped
from inscope.errors import CompileError


@dataclasses.dataclass(frozen=True)
class _Maker:
    options: functions.Options
    plain_runner: Callable[[Any, functions.Options], execution.Runner]

    @property
    def attributes(self) -> dict[str, Any]:
        return self.options.attributes

    def runner(self, function: Any) -> execution.Runner:
        return self.plain_runner(function, self.options)

    def refuse(self, reason: str) -> Exception:
        return CompileError("run-time-check", self.options.name, reason, None)


def runner_for(
    function: Any,
    options: functions.Options,
    plain_runner: Callable[[Any, functions.Options], execution.Runner],
) -> execution.Runner:
    runner = plain_runner(function, options)
    # A cycle would keep the graph until a collection.
    runner.under_tape = Taped(weakref.proxy(runner), _Maker(options, plain_runner)).run
    return runner
