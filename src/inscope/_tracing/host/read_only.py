"""Keeps code that is not traced from changing a NumPy array where no journal would see it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from inscope._context import current
from inscope._state import origins
from inscope._tracing.libraries import crossing


class Writes(Exception):
    """The function writes into an array that it was given read-only."""


def is_own(array: np.ndarray) -> bool:
    """Whether the innermost region made the array, or the one that it is a view of."""
    journal = current().journal
    return journal.is_local(array) or journal.is_local(array.base)


def run(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    may_write: Callable[[np.ndarray], bool],
) -> Any:
    """Calls `function` with a read-only view in place of each array that it may not write."""
    views: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def protected(array: np.ndarray) -> np.ndarray:
        if may_write(array) or not array.flags.writeable:
            return array
        view = array.view()
        view.flags.writeable = False
        views[id(view)] = view, array
        return view

    given, named = with_arrays((args, kwargs), protected)
    try:
        result = crossing.run(function, *given, **named)
    except (ValueError, TypeError):
        if not views or any(map(origins.is_users_callable, (*args, *kwargs.values()))):
            raise
        # If the error is the program's own, it comes again.
        given, named = with_arrays((args, kwargs), np.ndarray.copy)
        crossing.run(function, *given, **named)
        raise Writes from None
    return with_arrays(result, lambda array: views.get(id(array), (None, array))[1])


def with_arrays(value: Any, replace: Callable[[np.ndarray], np.ndarray]) -> Any:
    """`value` with `replace(array)` for each array in it, and itself if that changes nothing."""
    if type(value) is np.ndarray:
        return replace(value)
    if type(value) not in (tuple, list, dict):
        return value
    before = list(value.values() if type(value) is dict else value)
    after = [with_arrays(item, replace) for item in before]
    if all(old is new for old, new in zip(before, after, strict=True)):
        return value
    return dict(zip(value, after, strict=True)) if type(value) is dict else type(value)(after)


def arrays_in(value: Any) -> list[np.ndarray]:
    found: list[np.ndarray] = []

    def note(array: np.ndarray) -> np.ndarray:
        found.append(array)
        return array

    with_arrays(value, note)
    return found


def overlaps_any(arrays: list[np.ndarray], others: list[np.ndarray]) -> bool:
    return any(np.may_share_memory(array, other) for array in arrays for other in others)
