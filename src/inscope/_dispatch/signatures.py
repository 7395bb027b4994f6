"""Arguments as `tf.function` binds them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import functions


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


def cast(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, Any] | None:
    """Raises `tf.function`'s errors. Gives the arguments if the input signature converts any."""
    bound = functions.bind(function, args, kwargs)
    if function.input_signature is None:
        return None
    before, after = (tf.nest.flatten(values[: len(args)]) for values in (args, bound[0]))
    is_same = len(before) == len(after) and all(map(operator.is_, before, after))
    return None if is_same and len(args) >= len(function.input_signature) else bound
