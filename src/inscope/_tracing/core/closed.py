"""Values that lead to none of the program's code, so that work on them needs no frame watcher."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import effects, op_building
from inscope._context import PLAIN, thread
from inscope._tracing.core import unwatched

_OF_TENSORFLOW = (*op_building.TENSOR_CLASSES, tf.DType, tf.TensorShape, tf.TensorSpec)
_CLASSES = frozenset(map(id, (*PLAIN, *_OF_TENSORFLOW)))
_LONGEST, _DEEPEST = 64, 4
"""What is larger counts as open, since looking through it may take longer than the work."""


def are_closed(values: Collection[Any], depth: int = _DEEPEST) -> bool:
    if not depth or len(values) > _LONGEST:
        return False
    for value in values:
        cls = type(value)
        if id(cls) in _CLASSES:
            continue
        if cls is tuple or cls is slice or (cls is list and not _may_be_veiled()):
            items = (value.start, value.stop, value.step) if cls is slice else value
            if not are_closed(items, depth - 1):
                return False
        elif cls is not np.ndarray or value.dtype.hasobject:
            return False
    return True


def _may_be_veiled() -> bool:
    """A list may then hold more for the trace than it shows."""
    return thread.trace is not None and thread.trace.veil is not None


@unwatched.passing_on
def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function that reaches the program only through its arguments, or by `ops.call`."""
    if are_closed((*args, *kwargs.values())) and not effects.has_op_callbacks():
        return unwatched.call(function, *args, **kwargs)
    return function(*args, **kwargs)
