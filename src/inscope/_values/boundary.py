"""The boundary of `tf.function`: which arguments and results become tensors.

The rule holds for real values and for their stand-ins. The conversions here are for real values.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._state import containers, origins
from inscope._values import parts
from inscope._values.standins import Deferred, Dynamic, HostValue

_NUMPY = (np.ndarray, np.generic)


def converts_argument(value: object) -> bool:
    return issubclass(_eager_type(value), _NUMPY)


def converts_result(value: object) -> bool:
    """False for a `Deferred`, which is converted only when it has become real."""
    if type(value) is Deferred:
        return False
    cls = _eager_type(value)
    if cls in (bool, int, float, complex, str, bytes, np.ndarray) or issubclass(cls, np.generic):
        return True
    return parts.is_dense(value) and not issubclass(cls, tf.Tensor)


def _eager_type(value: object) -> type:
    if type(value) is HostValue:
        return type(value.example)
    if type(value) is Dynamic or type(value) is Deferred:
        return value.kind or object
    return type(value)


def as_tensors(value: Any, state: Sequence[Any], old_ids: Container[int] = ()) -> Any:
    """A result as `tf.function` returns it, but for the containers that are the program's state."""
    if id(value) in old_ids or any(value is container for container in state):
        return value
    if converts_result(value):
        return tf.convert_to_tensor(value)
    storage = containers.storage_of(value)
    converted = _within(storage, lambda item: as_tensors(item, state, old_ids))
    return value if converted is storage else converted


def _within(value: Any, convert: Callable[[Any], Any]) -> Any:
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
