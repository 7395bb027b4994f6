"""What a call does while tracing: `callee(f)` is what is called in place of `f`."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import functions, tracking
from inscope._context import TraceLocal, current
from inscope._rewrite import patterns
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.calls import (
    construction,
    listed,
    native_methods,
    nested,
    policy,
    standard_calls,
)
from inscope._tracing.core import ops, prelude, refusals, switch, unwatched
from inscope._tracing.libraries import crossing, rewriting
from inscope._tracing.objects import attributes, managers
from inscope._tracing.regions import branches
from inscope._values import choices
from inscope._values.standins import Choice, Deferred, is_stand_in

_OUR_MODULES = (prelude.__name__, patterns.__name__)
_BOUND_NATIVE = (types.BuiltinMethodType, types.MethodWrapperType)
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
_NO_RECEIVER = (types.ModuleType, type(None))
_UNBOUND_NATIVE = (types.MethodDescriptorType, types.WrapperDescriptorType)
_by_identity: TraceLocal[dict[int, tuple[Any, Callable[..., Any]]]] = TraceLocal(dict)
"""The handlers that depend on nothing but which function is called."""
_OF_GRAPHS = {
    id(function)
    for api in (tf, tf.compat.v1)
    for function in (api.gradients, api.hessians, api.init_scope, api.executing_eagerly)
} | {id(tf.inside_function), id(tf.compat.v1.get_default_graph)}


def callee(function: Any) -> Callable[..., Any]:
    if type(function) is Choice:
        function = choices.narrow(function)
    if adapt := current().memory.adapt_callee:
        function = adapt(function)
    if known := _by_identity.get().get(id(function)):
        return known[1]
    if id(function) in _OF_GRAPHS:
        current().memory.needs_graph = True
    if type(function) is types.MethodType:
        return _method(function.__func__, function.__self__)
    # Looking into these runs none of the program's code.
    is_inert = type(function) in _FUNCTIONS
    return unwatched.call(_handler, function) if is_inert else _handler(function)


def _handler(function: Any) -> Callable[..., Any]:
    cls = type(function)
    if (handler := policy.special_handler(function)) is not None:
        return _kept_for(function, handler)
    if origins.is_trusted(function) and not functions.is_compiled(function):
        return functools.partial(crossing.call_trusted, function)
    if cls is types.FunctionType:
        return _function(function)
    if cls is Choice:
        return lambda *a, **k: branches.split(function, lambda option: ops.call(option, *a, **k))
    if issubclass(cls, type):
        return _kept_for(function, functools.partial(construction.construct, function))
    if cls is functools.partial:
        return _partial(function)
    if functions.is_compiled(function):
        return functools.partial(nested.call, function)
    if cls in _UNBOUND_NATIVE:
        return branches.on_each_option(native_methods.unbound(function))
    if issubclass(cls, _BOUND_NATIVE) and not issubclass(type(function.__self__), _NO_RECEIVER):
        return native_methods.bound(function)
    if cls is Deferred and function.kind is None:
        function.concrete()
    if not callable(function) or is_stand_in(function):
        raise TypeError(f"{cls.__name__!r} object is not callable")
    if (handler := standard_calls.of_instance(function)) is not None:
        return handler
    is_librarys = origins.origin_of(function) in (Origin.LIBRARY, Origin.OURS)
    is_unlisted = listed.rule_of(function) is listed.Rule.REFUSED
    if is_unlisted and not is_librarys and (method := attributes.special(function, "__call__")):
        return callee(method)
    return policy.handler(function)


def _method(function: Any, owner: Any) -> Callable[..., Any]:
    if functions.is_compiled(function):
        return functools.partial(nested.call_method, function, owner)
    return functools.partial(callee(function), owner)


def _function(function: Any) -> Callable[..., Any]:
    traced, name = _traced(function), function.__name__
    handler = traced or policy.handler(function)
    if name in ("__enter__", "__exit__"):
        handler = managers.noting(handler, name == "__enter__")
    return handler if traced else _kept_for(function, handler)


def _traced(function: Any) -> Callable[..., Any] | None:
    """None for a function that goes by the table of calls."""
    origin = origins.origin_of(function)
    if origin is Origin.USER or _is_traced_like_users(function):
        is_generated = rewriting.is_generated(function)
        return (construction.generated if is_generated else rewriting.rewritten)(function)
    if origin is Origin.OURS:
        return function  # type: ignore[no-any-return]
    if origin is Origin.LIBRARY and function.__name__ in ("__setattr__", "__delattr__"):
        if tracking.only_tracks(function):
            return functools.partial(attributes.store_tracked, function)
        if origins.module_of(function).partition(".")[0] in origins.KERAS_PACKAGES:
            return rewriting.rewritten(function)
    return None


def _kept_for(function: Any, handler: Callable[..., Any]) -> Callable[..., Any]:
    _by_identity.get()[id(function)] = function, handler
    return handler


def _is_traced_like_users(function: types.FunctionType) -> bool:
    if origins.module_of(function) in _OUR_MODULES or switch.is_rewritten(function.__code__):
        return True
    return policy.is_rewritten(function) or current().library.is_opened(function)


def _partial(function: Any) -> Callable[..., Any]:
    target, args, keywords = rewriting.parts_of_partial(function)
    if type(target) is types.FunctionType and origins.origin_of(target) is Origin.OURS:
        return functools.partial(callee(target), *args, **keywords)
    # Python itself merges the arguments, since from 3.14 a partial's may hold placeholders.
    bound = functools.partial(lambda *a, **k: ops.call(target, *a, **k), *args, **keywords)
    return lambda *a, **k: refusals.as_python(bound, *a, **k)
