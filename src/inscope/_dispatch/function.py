"""`tf.function` objects whose calls come to us: a subclass, and the patches for `enable`."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import execution, functions
from inscope._compat.patches import Patch
from inscope._context import current, thread
from inscope._dispatch import guest
from inscope._dispatch.caller import ATTRIBUTE, Caller, caller_of, mode, warn
from inscope._tracing import session
from inscope._tracing.calls import nested, tape_hooks
from inscope._tracing.core import switch
from inscope._tracing.libraries import crossing, layer_scopes
from inscope.errors import FallbackWarning, RetraceWarning

_stock = types.SimpleNamespace(
    call=functions.Function.__call__,
    count=functions.Function.experimental_get_tracing_count,
    options=getattr(functions.Function, functions.TRACING_OPTIONS),
    trace=getattr(functions.Function, functions.TRACE_CONCRETE),
    list=getattr(functions.Function, functions.LIST_CONCRETE),
)
_flag = functions.run_eagerly_flag
_is_eager = execution.is_eager
_LEFT_OUT = (
    "has had too many values of a Python argument to save a graph for each, and is saved for the "
    "first ones only. Pass a tensor, or call `get_concrete_function` with those that you need."
)


def _is_ours(function: Any) -> bool:
    return mode.is_enabled or isinstance(function, CompiledFunction)


def _call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    if thread.trace is None and not _flag.RUN_FUNCTIONS_EAGERLY and _is_eager():
        caller = self.__dict__.get(ATTRIBUTE)
        if caller is None or caller.owner_id != id(self):
            caller = caller_of(self)
        if caller.is_managed and (mode.is_enabled or isinstance(self, CompiledFunction)):
            return caller.call(self, args, kwargs)
    return _call_otherwise(self, args, kwargs)


def _call_otherwise(function: Any, args: Any, kwargs: Any) -> Any:
    if switch.is_tracing():
        if adapt := current().memory.adapt_callee:
            function = adapt(function)
        args, kwargs = crossing.absorb((args, tuple(kwargs.items())))
        return crossing.export_result(nested.call(function, *args, **dict(kwargs)))
    stock = functools.partial(_stock.call, function, *args, **kwargs)
    is_plain = _flag.RUN_FUNCTIONS_EAGERLY or _is_eager() or not _is_ours(function)
    if is_plain:
        return stock()
    layer_scopes.note(function, args, kwargs)
    return guest.hosted(function, stock)


def _trace_concrete(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    stock = functools.partial(_stock.trace, self, *args, **kwargs)
    if not _is_ours(self):
        return stock()
    with layer_scopes.as_called(self, args, kwargs):
        return guest.hosted(self, stock)


def _tracing_count(self: Any) -> int:
    """How many times the function has been traced."""
    caller = vars(self).get(ATTRIBUTE)
    if not caller or not caller.traces:
        return int(_stock.count(self))
    others = [] if self.input_signature is not None else functions.concrete_functions(self)
    return int(caller.traces + caller.signatures.count_others(others))


def _list_concrete(self: Any) -> Any:
    """What a saved model holds: a concrete function for each signature that has been called."""
    caller = vars(self).get(ATTRIBUTE)
    if not caller:
        return _stock.list(self)
    if self.input_signature is None:
        _trace_for_export(self, caller)
    inner = caller.signatures.called_as if functions.is_being_aliased(self) else ()
    return [*_stock.list(self), *map(functions.named_only, inner)]


def _trace_for_export(function: Any, caller: Caller) -> None:
    """A call that has never been a graph of its own may not be able to be one."""
    seen = caller.signatures
    while seen.traced:
        args, kwargs = seen.traced.pop(0)
        _trace_concrete(function, *args, **kwargs)
    if seen.has_left_out():
        warn(RetraceWarning(f"{caller.name} {_LEFT_OUT}"), caller.site)
    for args, kwargs in seen.take_others():
        try:
            _trace_concrete(function, *args, **kwargs)
        except Exception as error:
            reason = f"{caller.name} is saved without a call that cannot be a graph: {error}"
            warn(FallbackWarning(reason), caller.site)


def _tracing_options(self: Any, traced: Any, *args: Any) -> Any:
    traced = functions.through_autograph_hook(self, traced, guest.converted_call)
    return _stock.options(self, traced, *args)


_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": _call,
    "experimental_get_tracing_count": _tracing_count,
    functions.TRACING_OPTIONS: _tracing_options,
    functions.TRACE_CONCRETE: _trace_concrete,
    functions.LIST_CONCRETE: _list_concrete,
}


def _patch(name: str) -> Patch:
    return Patch(functions.Function, name, lambda _: _METHODS[name])


PATCHES = list(map(_patch, _METHODS))
session.PATCHES += [PATCHES[0], *tape_hooks.PATCHES]


class CompiledFunction(functions.Function):  # type: ignore[misc]
    """What `inscope.function` returns."""

    strict: bool | None = None

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with contextlib.suppress(TypeError):
            return super().__get__(instance, owner)
        # The instance has no hash or no weak references, which `tf.function` needs.
        return types.MethodType(self, instance)


def _clone(self: Any, python_function: Any) -> Any:
    clone = getattr(functions.Function, functions.CLONE)(self, python_function)
    clone.__class__ = type(self)
    return clone


for _name, _method in {**_METHODS, functions.CLONE: _clone}.items():
    setattr(CompiledFunction, _name, _method)


# The choice is a class, because a method's function for each instance is made from its type alone.
class Strict(CompiledFunction):
    strict = True


class Lenient(CompiledFunction):
    strict = False


def compiled(target: Any, strict: bool | None, options: dict[str, Any]) -> Any:
    function = tf.function(target, **options)
    function.__class__ = CompiledFunction if strict is None else Strict if strict else Lenient
    # `tf.function` has copied the attributes of what it wraps.
    vars(function).pop(ATTRIBUTE, None)
    return function
