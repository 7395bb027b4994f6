"""The one walk over nested values. It has no limit on depth, and cycles end it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Children = Callable[[Any], Iterable[Any] | None]
"""Gives what a holder holds, and None for a leaf."""


def leaves(value: Any, children: Children) -> Iterator[Any]:
    """Every leaf, in order. A holder that is reached twice is opened once."""
    pending, opened = [value], {}
    while pending:
        value = pending.pop()
        if id(value) in opened:
            continue
        if (held := children(value)) is None:
            yield value
        else:
            opened[id(value)] = value
            pending += reversed(list(held))
