"""Calls that depend only on their arguments: run now, in the entry, or once the graph has run."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat.execution import to_eager
from inscope._context import PLAIN, current, refuse
from inscope._state import containers
from inscope._tracing.containers import copies, sequences, stacks
from inscope._tracing.libraries import crossing
from inscope._tracing.objects import value_attributes
from inscope._tracing.reads import lifting
from inscope._tracing.regions import branches
from inscope._values import arithmetic, parts, scalars
from inscope._values.standins import Choice, Deferred, Dynamic, Host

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
    if any(parts.belongs_to_graph(leaf) and type(leaf) is not Host for leaf in leaves):
        return Deferred(function, kind, args, tuple(kwargs.items()))
    hosts = [leaf for leaf in leaves if type(leaf) is Host]
    if hosts and len(hosts) == len(scalars.hosts_in([*args, *kwargs.values()])):
        return crossing.absorb(scalars.host_call(function, *args, **kwargs))
    if hosts and kind is str:
        return Deferred(function, kind, args, tuple(kwargs.items()))
    return _made(crossing.run(function, *pinned(args), **pinned(kwargs)))


def _made(result: Any) -> Any:
    is_new = isinstance(result, (np.ndarray, Iterator)) or type(result).__module__ == "re"
    return current().made(result) if is_new else crossing.absorb(result)


def _in_graph(function: Any, value: Any) -> Any:
    """A function of one number that the graph can compute, or None."""
    if function in _AS_ARRAY and parts.is_dense(value):
        tensor = tf.convert_to_tensor(value)
        return value_attributes.numpy_of(tensor) if tensor.shape.rank else None
    if type(value) is Deferred and value.function is value_attributes.eager_numpy:
        value = value.args[0]
    if parts.is_dense(value) and (
        function in (int, float) or function.__class__ is type(math.sqrt)
    ):
        is_math = function in (int, float) or getattr(function, "__module__", "") == "math"
        value = number_of(value, None) if is_math else value
        if type(value) in PLAIN:
            return function(value)
    if type(value) is Dynamic:
        return arithmetic.apply(function, value)
    return stacks.reduce_numbers(function, value)


def number_of(tensor: Any, kind: type | None) -> Any:
    """The Python number in a tensor of one element."""
    tensor = tf.convert_to_tensor(tensor)
    if tensor.shape.num_elements() not in (None, 1):
        raise TypeError("only length-1 arrays can be converted to Python scalars")
    dtype = tensor.dtype
    kind = kind or (
        bytes if dtype == tf.string else type(np.zeros((), dtype.as_numpy_dtype).item())
    )
    known = tf.get_static_value(tensor)
    if known is not None:
        return kind(np.asarray(known).item())
    scalar = tf.stop_gradient(tf.reshape(tensor, []))
    if kind is int and dtype == tf.int32:
        return Dynamic(scalar, int)
    return Dynamic(scalar if kind is bytes else tf.cast(scalar, scalars.dtype_of(kind)), kind)


def tensor_behind(value: Deferred) -> Any:
    """The tensor that `value` is the NumPy form of."""
    if value.function is not value_attributes.eager_numpy:
        value.concrete()
    return tf.stop_gradient(value.args[0])


def settled(value: Any) -> Any:
    """A stand-in as a constant, where that costs no retrace."""
    if type(value) is Host and value.steady:
        return value.concrete()
    if type(value) is Dynamic and (known := tf.get_static_value(value.tensor)) is not None:
        return scalars.from_eager(to_eager(known, value.tensor.dtype), value.kind)
    return value


def host_arguments(args: Any) -> Any:
    """Arguments for a call that the entry makes, before the graph runs."""
    args = copies.frozen(tuple(args))
    for leaf in copies.leaves(args):
        if parts.belongs_to_graph(leaf) and type(leaf) is not Host:
            refuse("host-read", "A value that depends on a tensor is needed before the graph runs.")
    return args


def pinned(value: Any) -> Any:
    """`value` with the real values of this call in it, to which the trace is then tied."""
    value = branches.resolve(value)
    if type(value) in PLAIN:
        return value
    if type(value) in (Host, Dynamic, Deferred, Choice):
        value = settled(value)
        return value.concrete() if type(value) in (Host, Dynamic, Deferred, Choice) else value
    if type(value) is slice:
        return slice(*map(pinned, (value.start, value.stop, value.step)))
    if type(value) in (tuple, list):
        return type(value)(map(pinned, sequences.items(value)))
    if type(value) is dict and current().paths.find(value) is None:
        return {key: pinned(item) for key, item in value.items()}
    return value


def pinned_shallowly(values: Any) -> Any:
    def pin(value: Any) -> Any:
        return value.concrete() if type(value) is Host else value

    return (
        {k: pin(v) for k, v in values.items()} if type(values) is dict else tuple(map(pin, values))
    )


def read(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A call that the entry makes on each run. Its result is old state like any other."""
    trace = current()
    args, kwargs = pinned(host_arguments(args)), pinned(kwargs)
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
