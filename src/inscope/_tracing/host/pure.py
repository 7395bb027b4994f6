"""Calls that depend only on their arguments: run now, in the entry, or once the graph has run."""

from __future__ import annotations

import functools
import inspect
import math
import operator
import re
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._context import PLAIN, current, refuse
from inscope._state import origins
from inscope._tracing.containers import arrays, copies, pinning, stacks
from inscope._tracing.core import refusals
from inscope._tracing.host import modes, read_only
from inscope._tracing.libraries import crossing, lending
from inscope._tracing.regions import branches
from inscope._values import arithmetic, parts, scalars, tensor_values
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue, is_stand_in

_AS_ARRAY = (np.array, np.asarray)


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return call_giving(None, function, args, kwargs)


def call_giving(
    kind: type | None, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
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
    is_unary = kind is not str and len(args) == 1 and not kwargs
    if is_unary and (result := _in_graph(function, args[0])) is not None:
        return result
    if (
        not kwargs
        and Dynamic in map(type, args)
        and (result := arithmetic.apply_to_several(function, args)) is not None
    ):
        return result
    result = _call_when_known(kind, function, copies.frozen(args), copies.frozen(kwargs))
    given = [each for each in (*args, *kwargs.values()) if type(each) is HostValue]
    return _with_aliases(result, given) if any(map(arrays.is_array, given)) else result


def _call_when_known(
    kind: type | None, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    leaves = list(copies.leaves((args, kwargs)))
    hosts = [leaf for leaf in leaves if type(leaf) is HostValue]
    calls_back = any(map(_calls_back, (*args, *kwargs.values())))
    must_run_now = kind is not str and (calls_back or modes.is_altered())
    if any(parts.belongs_to_graph(leaf) and type(leaf) is not HostValue for leaf in leaves):
        if must_run_now:
            refuse("host-read", "A tensor's value is needed by a call that cannot be put off.")
        return _deferred(kind, function, args, kwargs)
    if must_run_now or not hosts:
        return run_now(function, args, kwargs)
    if len(hosts) == len(scalars.hosts_in([*args, *kwargs.values()])):
        return _in_entry(function, args, kwargs)
    return (
        _deferred(kind, function, args, kwargs) if kind is str else run_now(function, args, kwargs)
    )


def _calls_back(value: Any) -> bool:
    """The user's function may have effects, which only a trace of it records."""
    return origins.is_users_callable(value) or type(value) is np.vectorize


def _deferred(kind: type | None, function: Any, args: Any, kwargs: dict[str, Any]) -> Deferred:
    if _is_told_to_write(function, args, kwargs):
        refuse("unknown-call", "A NumPy function writes a tensor's value into an array.")
    args, kwargs = read_only.with_arrays((args, kwargs), np.ndarray.copy)
    return Deferred(function, kind, args, tuple(kwargs.items()))


def _is_told_to_write(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> bool:
    """A call that is put off cannot be tried on read-only arrays, so its arguments must tell."""
    if type(function) is np.ufunc:
        return len(args) > function.nin or kwargs.get("out") is not None
    named = dict(zip(_parameters(function), args, strict=False)) | kwargs
    is_in_place = function is np.nan_to_num and named.get("copy") is False
    return is_in_place or named.get("out") is not None or named.get("overwrite_input") is True


def _parameters(function: Callable[..., Any]) -> list[str]:
    if function is np.dot or function is np.concatenate:
        return ["", "", "out"]  # Older NumPy gives these no signature.
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def _in_entry(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Makes the call a node. One that raises or writes is run now, on this call's values."""
    try:
        example = read_only.run(function, _examples(args), _examples(kwargs), lambda _: False)
    except Exception:
        return run_now(function, args, kwargs)
    if read_only.overlaps_any(read_only.arrays_in(example), read_only.arrays_in((args, kwargs))):
        return run_now(function, args, kwargs)
    return crossing.absorb(scalars.host_call(function, *args, **kwargs))


def _examples(value: Any) -> Any:
    if type(value) is HostValue:
        return value.example
    if type(value) is slice:
        return slice(*_examples((value.start, value.stop, value.step)))
    if type(value) is dict:
        return {key: _examples(item) for key, item in value.items()}
    return type(value)(map(_examples, value)) if type(value) in (tuple, list) else value


def _with_aliases(result: Any, hosts: list[HostValue]) -> Any:
    """`np.asarray(a)` is `a`, so a change to either must show in both."""
    if type(result) in (tuple, list):
        items = [_with_aliases(item, hosts) for item in result]
        return (
            result if all(map(operator.is_, items, result)) else current().made(type(result)(items))
        )
    same = next((h for h in hosts if h.example is _examples(result) and arrays.is_array(h)), None)
    if same is not None and type(result) is HostValue:
        current().paths.guard("{0} is {1}", result.node, same.node, label=same.node.label)
    return result if same is None else same


def run_now(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Calls a function on this call's own values. It may change the region's own arrays."""
    args, kwargs = pinning.pinned((args, kwargs))
    modes.guard_numpy_errors(function)
    args = tuple(map(_rewritten, args))
    kwargs = {name: _rewritten(value) for name, value in kwargs.items()}
    try:
        result = read_only.run(function, args, kwargs, read_only.is_own)
    except read_only.Writes:
        refuse("unknown-call", "A function writes into an array that is not the region's own.")
    others = [a for a in read_only.arrays_in((args, kwargs)) if not read_only.is_own(a)]
    for array in read_only.arrays_in(result):
        if not read_only.overlaps_any([array], others):
            current().made(array)
    if type(result) is np.ndarray:
        return result
    is_new = issubclass(type(result), (Iterator, re.Match))
    return current().made(result) if is_new else crossing.absorb(result)


def _rewritten(value: Any) -> Any:
    return lending.Export()(value) if origins.is_users_callable(value) else value


def inspect_now(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Describes the objects themselves, to which the trace is then tied."""
    trace = current()
    args, kwargs = pinning.pinned_shallowly(args), pinning.pinned_shallowly(kwargs)
    for value in (*args, *kwargs.values()):
        if is_stand_in(value):
            value.concrete()
        for part in (value.__func__,) if type(value) is types.MethodType else (value,):
            trace.paths.pin_identity(part)
    return crossing.absorb(crossing.run(function, *args, **kwargs))


def fill(function: Callable[..., Any], /, array: Any, *args: Any, **kwargs: Any) -> None:
    if not arrays.is_array(array):
        refusals.refuse_call(function)
    named = pinning.pinned(copies.host_arguments([kwargs])[0])
    arrays.change(array, functools.partial(function, **named), *args)


def _in_graph(function: Callable[..., Any], value: Any) -> Any:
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
