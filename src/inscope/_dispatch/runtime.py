"""What generated entries call."""

from __future__ import annotations

import copy
import re
from collections.abc import Container, Sequence
from typing import Any, NoReturn

import numpy as np
import tensorflow as tf

from inscope._compat import tensors
from inscope._state import containers, origins
from inscope._tracing.core import exits
from inscope._values import checks, parts
from inscope.errors import CompileError, Site

_NUMPY = (np.ndarray, np.generic)
_CONVERTED = (bool, int, float, complex, str, bytes, *_NUMPY)
_XLA_NEEDS_BOUND = "XLA compilation requires a fixed tensor list size"


def rows(count: Any, backward: bool, columns: Sequence[Any], dtypes: Sequence[Any]) -> Any:
    """The tensors of each item of a run. A column is a stack, or a TensorList of its dtype."""
    size = int(count)
    lists = [column(each, dtype, size) for each, dtype in zip(columns, dtypes, strict=True)]
    found = list(zip(*lists, strict=True)) if lists else [()] * size
    return found[::-1] if backward else found


def column(held: Any, dtype: Any, size: int) -> Sequence[Any]:
    if dtype is not None:
        return [tensors.get_item(held, index, dtype) for index in range(size)]
    return tf.raw_ops.Unpack(value=held, num=held.shape[0])[:size] if size else ()


def stack_or_empty(stack: Any) -> Any:
    """`tf.stack` of no items does not know their shape or dtype."""
    return stack if stack.shape[0] else tf.stack([])


def as_tensors(value: Any, state: Sequence[Any] | None = None, old_ids: Container[int] = ()) -> Any:
    """A result as `tf.function` returns it, but for the containers that are the program's state.

    After an eager run `state` is not known, and whatever a module tracks is taken for it.
    """
    if id(value) in old_ids or any(value is container for container in state or ()):
        return value
    if isinstance(value, _CONVERTED) and type(value).__module__ in ("builtins", "numpy"):
        return tf.convert_to_tensor(value)
    if parts.is_dense(value) and not isinstance(value, tf.Tensor):
        return tf.convert_to_tensor(value)
    storage = value if state is None else containers.storage_of(value)
    converted = _within(storage, lambda item: as_tensors(item, state, old_ids))
    return value if converted is storage else converted


def as_arguments(value: Any) -> Any:
    """Arguments as `tf.function` passes them. A list or dict may be changed, so it stays itself."""
    if isinstance(value, _NUMPY):
        return tf.convert_to_tensor(value)
    return _within(value, as_arguments)


def _within(value: Any, convert: Any) -> Any:
    if (
        not isinstance(value, (list, tuple, dict))
        or origins.origin_of(value) is origins.Origin.LIBRARY
    ):
        return value
    before = dict(value.items() if isinstance(value, dict) else enumerate(value))
    changed = {key: new for key, old in before.items() if (new := convert(old)) is not old}
    if not changed:
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), {**before, **changed}.values())
    value = copy.copy(value)
    for key, new in changed.items():
        value[key] = new
    return value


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
