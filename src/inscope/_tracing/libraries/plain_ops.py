"""An op that is given only tensors and constants is built with the frame watcher off."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import effects, op_building
from inscope._compat.patches import Patch
from inscope._context import PLAIN
from inscope._tracing.core import unwatched

_CLOSED = frozenset({*PLAIN, *op_building.TENSOR_CLASSES, tf.DType, tf.TensorShape})
"""The classes whose instances lead to none of the program's code."""


def _are_closed(values: Iterable[Any]) -> bool:
    for value in values:
        cls = type(value)
        if cls is list or cls is tuple:
            if not (_CLOSED.issuperset(map(type, value)) or _are_closed(value)):
                return False
        elif cls not in _CLOSED and (cls is not np.ndarray or value.dtype.hasobject):
            return False
    return True


def _unwatched_if_closed(stock: Callable[..., Any]) -> Callable[..., Any]:
    def build(*args: Any, **kwargs: Any) -> Any:
        if _are_closed((*args, *kwargs.values())) and not effects.has_op_callbacks():
            return unwatched.call(stock, *args, **kwargs)
        return stock(*args, **kwargs)

    return unwatched.passing_on(build)


def _checking_quickly(stock: Callable[..., None]) -> Callable[..., None]:
    return unwatched.passing_on(op_building.wording_only_errors(stock))


PATCHES = [
    *(Patch(*place, _unwatched_if_closed) for place in op_building.BUILDERS),
    Patch(*op_building.DTYPE_CHECK, _checking_quickly),
]
