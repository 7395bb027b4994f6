"""What generated entries call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import tensors
from inscope._gradients import recording

_XLA_NEEDS_BOUND = "XLA compilation requires a fixed tensor list size"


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
    return tf.raw_ops.Unpack(value=held, num=held.shape[0])[:size] if size else ()


def stack_or_empty(stack: Any) -> Any:
    """`tf.stack` of no items does not know their shape or dtype."""
    return stack if stack.shape[0] else tf.stack([])


def throw(error: BaseException) -> NoReturn:
    raise error
