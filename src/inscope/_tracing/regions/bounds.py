"""A limit on the trips of a `while` loop, which XLA needs for a list or a gradient."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal
from inscope._tracing.regions import loops
from inscope._values import parts, scalars
from inscope._values.standins import Dynamic, HostValue

LONGEST_GUESS = 16_384
"""XLA allocates for every trip, and `while x > 1` may halve `x` rather than count it down."""
_STEPS = {"lt": (1, 0), "le": (1, 1), "gt": (-1, 0), "ge": (-1, 1)}
"""For each comparison, the sign of `right - left` while it holds, and the trips at equality."""
_comparisons: TraceLocal[list[Any] | None] = TraceLocal(lambda: None)
"""Those in the `while` condition that is running."""


def note_comparison(name: str, left: Any, right: Any) -> None:
    seen = _comparisons.get()
    if seen is not None and name in _STEPS and _is_whole(left) and _is_whole(right):
        seen.append((name, left, right))


def _is_whole(value: Any) -> bool:
    if parts.is_tensor(value):
        return bool(value.dtype.is_integer and value.shape.rank == 0)
    return scalars.type_of(value) is int


@contextlib.contextmanager
def comparisons_in_condition() -> Iterator[list[Any]]:
    seen: list[Any] = []
    with _comparisons.holding(seen if graphs.in_xla() else None):
        yield seen


def guess(comparisons: list[Any]) -> Any:
    """The trips of `while i < n` if each moves `i` towards `n`. The caller must check it."""
    for name, left, right in comparisons:
        sign, at_equality = _STEPS[name]
        if type(left) is int and type(right) is int:
            return min(max(sign * (right - left) + at_equality, 0), LONGEST_GUESS)
        if all(map(_is_visible, (left, right))):
            span = sign * (_as_int32(right) - _as_int32(left)) + at_equality
            return tf.minimum(tf.maximum(span, 0), LONGEST_GUESS)
    return None


def _is_visible(value: Any) -> bool:
    tensor = value.tensor if type(value) is Dynamic else value
    return not parts.is_symbolic(tensor) or graphs.is_visible(tensor, graphs.default_graph())


def _as_int32(value: Any) -> Any:
    is_number = type(value) in (HostValue, Dynamic)
    return tf.cast(scalars.exact_tensor(value, int) if is_number else value, tf.int32)


def set_loop_options(_: Any, /, *args: Any, maximum_iterations: Any = None, **others: Any) -> None:
    """Eagerly this does nothing, so the limit that it gives serves only as a bound for XLA."""
    enclosing = loops.enclosing.get()
    if maximum_iterations is not None and enclosing and graphs.in_xla():
        enclosing[-1].declare_bound(tf.get_static_value(maximum_iterations))
