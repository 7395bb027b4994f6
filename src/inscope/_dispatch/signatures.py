"""Arguments as `tf.function` binds them, and the signatures that a saved model is to hold."""

from __future__ import annotations

import contextlib
import operator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import functions, tensors
from inscope._context import PLAIN
from inscope._values.standins import HostValue

_MOST_SIGNATURES = 64


def by_position(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Fills the positional parameters from keywords and defaults, so that one entry serves all."""
    code, defaults, kwargs = target.__code__, target.__defaults__ or (), dict(kwargs)
    for index in range(len(args), code.co_argcount):
        name = code.co_varnames[index]
        if name in kwargs and index >= code.co_posonlyargcount:
            args = (*args, kwargs.pop(name))
        elif code.co_argcount - index <= len(defaults):
            args = (*args, defaults[index - code.co_argcount])
        else:
            break
    return args, kwargs


def cast(function: Any, args: Any, kwargs: Any) -> tuple[Any, Any] | None:
    """Raises `tf.function`'s errors. Gives the arguments if the input signature converts any."""
    bound = functions.bind(function, args, kwargs)
    if function.input_signature is None:
        return None
    before, after = (tf.nest.flatten(values[: len(args)]) for values in (args, bound[0]))
    is_same = len(before) == len(after) and all(map(operator.is_, before, after))
    return None if is_same and len(args) >= len(function.input_signature) else bound


class _NotSavable(Exception):
    pass


class Seen:
    """The signatures of the calls that were traced, where `tf.function` could save them."""

    def __init__(self) -> None:
        self.calls: list[tuple[Any, Any]] = []
        self._outlines: set[str] = set()

    def count_others(self, concrete_functions: list[Any]) -> int:
        """How many of `concrete_functions` are for a signature that has not been called."""
        signatures = (function.structured_input_signature for function in concrete_functions)
        return sum(_outline(signature) not in self._outlines for signature in signatures)

    def add(self, function: Any, arguments: tuple[Any, Any], shapes: dict[int, Any]) -> None:
        """`shapes` has, by their ids, the tensors that were traced with a looser shape."""
        if len(self.calls) >= _MOST_SIGNATURES or function.input_signature is not None:
            return
        aliases: dict[int, int] = {}
        with contextlib.suppress(_NotSavable, TypeError, ValueError):
            _check_size(arguments)
            call = tf.nest.map_structure(lambda value: _spec(value, shapes, aliases), arguments)
            if not any(repr(call) == repr(other) for other in self.calls):
                self.calls.append(call)
                self._outlines.add(_outline(call))


def _outline(signature: Any) -> str:
    """A signature without the names of its tensors."""
    leaves = tf.nest.flatten(signature)
    return repr([(x.shape, x.dtype) if isinstance(x, tf.TensorSpec) else x for x in leaves])


def _check_size(value: Any) -> None:
    if isinstance(value, (list, tuple, dict)):
        if len(value) > 1000:
            raise _NotSavable
        for item in value.values() if isinstance(value, dict) else value:
            _check_size(item)


def _spec(value: Any, shapes: dict[int, Any], aliases: dict[int, int]) -> Any:
    if type(value) is HostValue:
        value = value.example
    if isinstance(value, (tf.Tensor, np.ndarray, np.generic)):
        dtype = tf.as_dtype(value.dtype)
        return tf.TensorSpec(shapes.get(id(value), value.shape), dtype)
    if isinstance(value, tf.Variable):
        return functions.spec_of_variable(value, aliases.setdefault(id(value), len(aliases)))
    if tensors.is_composite(value):
        return tensors.spec_of(value)
    if type(value) not in PLAIN and not isinstance(value, (tf.DType, tf.TensorShape)):
        raise _NotSavable
    return value
