"""The library code that reaches state on the host: variables, NumPy's generator and caches."""

from __future__ import annotations

import dis
import inspect
import itertools
import types
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops

_VARIABLE = resource_variable_ops.BaseResourceVariable
VARIABLE_ACCESS = frozenset(
    inspect.unwrap(vars(_VARIABLE)[name]).__code__
    for name in ("_read_variable_op", "assign", "assign_add", "assign_sub")
)
"""The code through which a variable is read or set."""


def may_draw_from_numpy(code: types.CodeType) -> bool:
    """Whether a library's function names `np.random`, for more than the seed of an op.

    Keras 2's `backend.random_normal` draws a `seed` if it is given none. Its op then gives fresh
    numbers on each call.
    """
    if "np" not in code.co_names or "random" not in code.co_names:
        return False
    if "seed" in code.co_varnames[: code.co_argcount] and "randint" in code.co_names:
        return False
    names = (each.argval for each in dis.get_instructions(code))
    return ("np", "random") in itertools.pairwise(names)


def can_copy(variable: Any) -> bool:
    """A plain variable, or Keras 3's wrapper round one."""
    plain = resource_variable_ops.ResourceVariable
    return type(variable) is plain or type(vars(variable).get("_value")) is plain


def copy_holding(variable: Any, value: tf.Tensor) -> Any:
    """A variable with the text that `variable` had when it held `value`."""
    copy = object.__new__(type(variable))
    vars(copy).update(vars(variable))
    if "_value" in vars(variable):
        vars(copy)["_value"] = copy_holding(variable._value, value)
    else:
        vars(copy)["_handle"] = tf.Variable(value).handle
    return copy


_CACHES = {("tensorflow_probability.python.internal.cache_util", "BijectorCache")}


def is_cache(cls: type) -> bool:
    """Whether a library's class only remembers results, so that it may change on every call."""
    return any((base.__module__, base.__name__) in _CACHES for base in cls.__mro__)


def is_bookkeeping(cls: type, name: str) -> bool:
    """Keras 2's RNN makes and tracks its specs anew on each call, which changes no result."""
    modules = (base.__module__ for base in cls.__mro__ if base.__name__ == "RNN")
    names = ("_self_tracked_trackables", "state_spec", "constants_spec", "input_spec")
    return name in names and any(
        module.endswith("keras.src.layers.rnn.base_rnn") for module in modules
    )
