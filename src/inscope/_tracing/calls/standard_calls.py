"""Callables in C that only pass a call on, and the standard functions that manage a resource."""

from __future__ import annotations

import dataclasses
import functools
import operator
import threading
import typing
import warnings
import weakref
from collections.abc import Callable
from typing import Any

from inscope._context import current
from inscope._tracing.containers import pinning
from inscope._tracing.core import ops, prelude, refusals
from inscope._tracing.host import effects, modes, pure, readings
from inscope._tracing.objects import proxies
from inscope._tracing.reads import lifting
from inscope._tracing.regions import branches
from inscope._values import parts

_CACHED = type(functools.lru_cache(len))


def by_function() -> dict[Any, Callable[..., Any]]:
    return {
        **{cls: functools.partial(modes.make, cls) for cls in modes.MANAGERS},
        **{
            function: functools.partial(modes.add_filter, function)
            for function in (warnings.simplefilter, warnings.filterwarnings)
        },
        **{make: made(make) for make in (threading.Lock, threading.RLock)},
        typing.NewType.__call__: lambda *args: args[-1],
        dataclasses.fields: branches.on_each_option(_fields_of),
        warnings.warn: _warn,
        weakref.ref: _weak_reference,
    }


def made(function: Callable[..., Any]) -> Callable[..., Any]:
    """The handler for a constructor that only stores its arguments."""
    return lambda *args, **kwargs: current().made(refusals.as_python(function, *args, **kwargs))


def _fields_of(class_or_instance: Any) -> Any:
    """It goes by the class, so that the trace is not tied to one instance."""
    cls = ops.call(type, class_or_instance)
    return pure.inspect_now(dataclasses.fields, class_or_instance if issubclass(cls, type) else cls)


def _warn(message: Any, category: Any = None, *args: Any, **kwargs: Any) -> None:
    if not (modes.filters_warnings() and modes.is_silenced(message, category)):
        effects.call(warnings.warn, message, category, *args, **kwargs)


def _weak_reference(referent: Any, callback: Any = None, /) -> Any:
    """A reference is a key that stands for its object, so the trace is tied to that one."""
    trace = current()
    if parts.belongs_to_graph(referent):
        refusals.refuse_call(weakref.ref)
    trace.paths.pin_identity(referent)
    reference = refusals.as_python(weakref.ref, referent, callback)
    return trace.made(reference) if trace.journal.birth(referent) else reference


def of_instance(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """What stands in for a callable object that is written in C, if its class is known."""
    cls = type(function)
    if cls is _CACHED:
        return functools.partial(readings.cached, function)
    if cls in _GETTERS:
        return functools.partial(_get, function)
    if issubclass(cls, weakref.ref) and ops.special(function, "__call__") is None:
        return functools.partial(referent_of, function)
    if proxies.is_weak(function):
        return ops.callee(proxies.target_of(function))
    if issubclass(cls, proxies.WRAPPERS):
        return functools.partial(_call_wrapper, function)
    return None


def referent_of(reference: Any) -> Any:
    node = current().paths.find(reference)
    if node is None:
        return weakref.ref.__call__(reference)
    return lifting.lift(current().paths.call(weakref.ref.__call__, node, label=node.label))


_GETTERS: dict[type, Callable[..., Any]] = {
    operator.itemgetter: prelude.item_getter,
    operator.attrgetter: prelude.attribute_getter,
    operator.methodcaller: prelude.method_caller,
}


def _get(getter: Any, owner: Any) -> Any:
    """One that is older than the call shows its arguments only in how it would be pickled."""
    paths = current().paths
    node = paths.find(getter) or paths.fixed(getter)
    args, named = lifting.lift(paths.call(_arguments_of, node, label=node.label))
    return ops.call(ops.call(_GETTERS[type(getter)], *args, **dict(pinning.pinned(named))), owner)


def _arguments_of(getter: Any) -> tuple[tuple[Any, ...], tuple[tuple[str, Any], ...]]:
    make, args = getter.__reduce__()
    if type(make) is functools.partial:
        return (*make.args, *args), tuple(make.keywords.items())
    return args, ()


def _call_wrapper(wrapper: Any, /, *args: Any, **kwargs: Any) -> Any:
    proxies.activate(wrapper)
    return ops.run_unrewritten(wrapper, *args, **kwargs)
