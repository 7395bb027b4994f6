"""Refuses what outlives the call, and is neither made again nor the same object on each call."""

from __future__ import annotations

import gc
import types
from collections.abc import Iterator
from typing import Any

from inscope._context import current, refuse
from inscope._state import origins
from inscope._values import parts


def check(value: Any) -> None:
    """`value` is stored or returned, and no path leads to it."""
    cls = type(value)
    is_ours = cls is types.FunctionType and origins.origin_of(value) is origins.Origin.OURS
    if is_ours:
        refuse("escaping-object", "A method of a tensor or of a list is stored or returned.")
    if issubclass(cls, Iterator):
        refuse("escaping-object", "An iterator is stored or returned.")


def check_constant(value: Any) -> None:
    """Each call will give `value` itself, which is wrong for a view of what the trace has made."""
    if origins.origin_of(value) is origins.Origin.OURS:
        return  # A note of the tracer's own, such as where a log hook reads.
    held = () if type(value).__dictoffset__ else gc.get_referents(value)
    if any(current().journal.birth(part) or parts.belongs_to_graph(part) for part in held):
        refuse("escaping-object", f"A {type(value).__name__} is stored or returned.")
