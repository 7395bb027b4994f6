"""Values that lead to none of the program's code, so that work on them needs no frame watcher."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import effects, op_building
from inscope._context import PLAIN, thread
from inscope._tracing.core import unwatched

_OF_TENSORFLOW = (*op_building.TENSOR_CLASSES, tf.DType, tf.TensorShape, tf.TensorSpec)
CLASSES = frozenset(map(id, (*PLAIN, *_OF_TENSORFLOW)))
_DEEPEST = 4
_SHORT = 8


@unwatched.passing_on
def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function that reaches the program only through its arguments, or by `ops.call`."""
    if are_closed((*args, *kwargs.values())):
        return unwatched.call(function, *args, **kwargs)
    return function(*args, **kwargs)


@unwatched.passing_on
def operate(operator: Callable[..., Any], *operands: Any) -> Any:
    """As `call`, for work on one item of a list, which should not pay for looking at them all."""
    if _are_closed(operands, _DEEPEST, _SHORT) and not effects.has_op_callbacks():
        return unwatched.call(operator, *operands)
    return operator(*operands)


def are_closed(values: Collection[Any]) -> bool:
    return _are_closed(values, _DEEPEST, math.inf) and not effects.has_op_callbacks()


def _are_closed(values: Collection[Any], depth: int, longest: float) -> bool:
    if not depth or len(values) > longest:
        return False
    if CLASSES.issuperset(map(id, map(type, values))):
        return True
    for value in values:
        cls = type(value)
        if cls is tuple or cls is slice or (cls is list and not _may_be_veiled()):
            items = (value.start, value.stop, value.step) if cls is slice else value
            if not _are_closed(items, depth - 1, longest):
                return False
        elif id(cls) not in CLASSES and (cls is not np.ndarray or value.dtype.hasobject):
            return False
    return True


def _may_be_veiled() -> bool:
    """A list may then hold more for the trace than it shows."""
    return thread.trace is not None and thread.trace.veil is not None
