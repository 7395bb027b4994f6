"""Calls that depend only on their arguments: run now, in the entry, or once the graph has run."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._context import PLAIN, current, refuse
from inscope._state import containers
from inscope._tracing.containers import copies, pinning, stacks
from inscope._tracing.libraries import crossing
from inscope._tracing.reads import lifting
from inscope._tracing.regions import branches
from inscope._values import arithmetic, parts, scalars, tensor_values
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue

_AS_ARRAY = (np.array, np.asarray)


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call_giving(None, function, args, kwargs)


def call_giving(kind: type | None, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """`kind` is the type of the result, where that is known without running `function`."""
    args = tuple(map(branches.resolve, args))
    for index, choice in enumerate(args):
        if type(choice) is Choice and kind is not str:
            return branches.split(
                choice,
                lambda o, i=index: call_giving(
                    kind, function, (*args[:i], o, *args[i + 1 :]), kwargs
                ),  # type: ignore[misc]
            )
    if kwargs.get("out") is not None or (
        isinstance(function, np.ufunc) and len(args) > function.nin
    ):
        refuse("unknown-call", "A NumPy function writes into an array through `out`.")
    is_unary = kind is not str and len(args) == 1 and not kwargs
    if is_unary and (result := _in_graph(function, args[0])) is not None:
        return result
    if (
        not kwargs
        and Dynamic in map(type, args)
        and (result := arithmetic.apply_to_several(function, args)) is not None
    ):
        return result
    args, kwargs = copies.frozen(args), copies.frozen(kwargs)
    leaves = list(copies.leaves((args, kwargs)))
    if any(parts.belongs_to_graph(leaf) and type(leaf) is not HostValue for leaf in leaves):
        return Deferred(function, kind, args, tuple(kwargs.items()))
    hosts = [leaf for leaf in leaves if type(leaf) is HostValue]
    if hosts and len(hosts) == len(scalars.hosts_in([*args, *kwargs.values()])):
        return crossing.absorb(scalars.host_call(function, *args, **kwargs))
    if hosts and kind is str:
        return Deferred(function, kind, args, tuple(kwargs.items()))
    return _made(crossing.run(function, *pinning.pinned(args), **pinning.pinned(kwargs)))


def _made(result: Any) -> Any:
    is_new = isinstance(result, (np.ndarray, Iterator)) or type(result).__module__ == "re"
    return current().made(result) if is_new else crossing.absorb(result)


def _in_graph(function: Any, value: Any) -> Any:
    """A function of one number that the graph can compute, or None."""
    if function in _AS_ARRAY and parts.is_dense(value):
        tensor = tf.convert_to_tensor(value)
        return tensor_values.numpy_of(tensor) if tensor.shape.rank else None
    if tensor_values.is_numpy_form(value):
        value = value.args[0]
    if parts.is_dense(value) and (
        function in (int, float) or function.__class__ is type(math.sqrt)
    ):
        is_math = function in (int, float) or getattr(function, "__module__", "") == "math"
        value = tensor_values.number_of(value, None) if is_math else value
        if type(value) in PLAIN:
            return function(value)
    if type(value) is Dynamic:
        return arithmetic.apply(function, value)
    return stacks.reduce_numbers(function, value)


def read(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A call that the entry makes on each run. Its result is old state like any other."""
    trace = current()
    args, kwargs = pinning.pinned(copies.host_arguments(args)), pinning.pinned(kwargs)
    if any(containers.is_container(arg) for arg in args) or parts.holds_graph_values(kwargs):
        refuse("unknown-call", "A cached function is called with a value that may change.")
    operands = [trace.paths.find(arg) or arg for arg in args]
    with trace.outside():
        node = trace.paths.call(
            _apply, function, tuple(kwargs.items()), *operands, label=_label(function)
        )
    return lifting.lift(node)


def _apply(function: Any, named: Any, *args: Any) -> Any:
    return function(*args, **dict(named))


def _label(function: Any) -> str:
    return f"{getattr(function, '__name__', 'a call')}(...)"
