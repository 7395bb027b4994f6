"""What generated entries call."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import tensors
from inscope._gradients import recording
from inscope._tracing.core import exits
from inscope._values import checks
from inscope.errors import CompileError, Site

_XLA_NEEDS_BOUND = "XLA compilation requires a fixed tensor list size"


def rows(count: Any, backward: bool, columns: Sequence[Any], dtypes: Sequence[Any]) -> Any:
    """The tensors of each item of a run. A column is a stack, or a TensorList of its dtype."""
    size = int(count)
    lists = [column(each, dtype, size) for each, dtype in zip(columns, dtypes, strict=True)]
    found = list(zip(*lists, strict=True)) if lists else [()] * size
    return found[::-1] if backward else found


def column(held: Any, dtype: Any, size: int) -> Sequence[Any]:
    return recording.items_of(held, lambda: _items(held, dtype, size))


def _items(held: Any, dtype: Any, size: int) -> Sequence[Any]:
    if dtype is not None:
        return [tensors.get_item(held, index, dtype) for index in range(size)]
    return tf.raw_ops.Unpack(value=held, num=held.shape[0])[:size] if size else ()


def stack_or_empty(stack: Any) -> Any:
    """`tf.stack` of no items does not know their shape or dtype."""
    return stack if stack.shape[0] else tf.stack([])


def take_exit(error: Any, errors: Sequence[CompileError], site: Site | None, name: str) -> Any:
    """The number and the tensors of the exit that stopped the graph. Raises any other failure."""
    if found := re.search(rf"{exits.EXIT_MARK}(\d+):", error.message):
        parcel = exits.parcels.pop(int(found[1]), None)
        if parcel is not None:
            return parcel
    if (found := re.search(rf"{checks.MARK}(\d+):", error.message)) and int(found[1]) <= len(
        errors
    ):
        fail_check(errors, int(found[1]))
    if _XLA_NEEDS_BOUND in error.message:
        raise CompileError(
            "xla", name, "A loop's gradient or list needs a limit on its trips.", site
        ) from error
    raise error


def fail_check(errors: Sequence[CompileError], number: int) -> NoReturn:
    raise copy.copy(errors[number - 1]) from None


def throw(error: BaseException) -> NoReturn:
    raise error
