"""What generated entries call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import tensors
from inscope._gradients import recording

_MOST_ROWS_AT_ONCE = 256
"""TensorFlow makes a kernel for each number of rows, at more than a linear cost, and keeps it."""


def rows(count: Any, backward: bool, columns: Sequence[Any], dtypes: Sequence[Any]) -> Any:
    """The tensors of each item of a run. A column is a stack, or a TensorList of its dtype."""
    size = int(count)
    lists = [column(each, dtype, size) for each, dtype in zip(columns, dtypes, strict=True)]
    found = list(zip(*lists, strict=True)) if lists else [()] * size
    return found[::-1] if backward else found


def column(held: Any, dtype: tf.DType | None, size: int) -> Sequence[Any]:
    return recording.items_of(held, lambda: _items(held, dtype, size))


def _items(held: Any, dtype: tf.DType | None, size: int) -> Sequence[Any]:
    if dtype is not None:
        return [tensors.get_item(held, index, dtype) for index in range(size)]
    if held.shape[0] <= _MOST_ROWS_AT_ONCE:
        return _unpacked(held)[:size] if size else ()
    starts = range(0, size, _MOST_ROWS_AT_ONCE)
    return [row for at in starts for row in _unpacked(held[at : at + _MOST_ROWS_AT_ONCE])][:size]


def _unpacked(stack: Any) -> Sequence[Any]:
    return tf.raw_ops.Unpack(value=stack, num=stack.shape[0])  # type: ignore[no-any-return]


def stack_or_empty(stack: Any) -> Any:
    """`tf.stack` of no items does not know their shape or dtype."""
    return stack if stack.shape[0] else tf.stack([])


def throw(error: BaseException) -> NoReturn:
    raise error
