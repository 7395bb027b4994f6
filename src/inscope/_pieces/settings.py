"""When compiling is worth it. Every quantity is a count of runs or of ops."""

from __future__ import annotations

import dataclasses

TRACE_IN_RUNS = 30
"""Tracing an op, and optimising it, takes about as long as running it eagerly this many times."""
TRACE_IN_OPS = 400
"""And any trace takes about as long as this many eager ops more."""
FREE_TRACES = 3
"""The tracer needs these to learn which numbers and shapes vary. Runs must pay for any more."""
LEAST_OPS_IN_LIBRARY = 6
"""A library's single ops, and its bookkeeping, are left alone."""
MOST_OPS_UNASKED = 3_000
"""With a given `warmup`, more ops than this are compiled together only once that would repay."""


@dataclasses.dataclass(frozen=True)
class Settings:
    warmup: int | None = None
    jit_compile: bool = False

    @property
    def least_runs(self) -> int:
        return 2 if self.warmup is None else self.warmup

    @property
    def least_ops(self) -> int:
        """Fewer ops than this run no faster as a graph."""
        return 1 if self.jit_compile else 4 if self.warmup is None else 2

    def price(self, size: int) -> int:
        """The eager ops that a stretch of `size` ops must have wasted, to be traced.

        To wait until the waste equals the cost is never more than twice as slow as to know the
        future.
        """
        if self.warmup is not None and size <= MOST_OPS_UNASKED:
            return 0
        return TRACE_IN_RUNS * size + TRACE_IN_OPS
