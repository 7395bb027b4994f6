"""Calling a class, and the methods that `dataclasses` and `namedtuple` write for one."""

from __future__ import annotations

import dataclasses
import enum
import functools
import pathlib
import types
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._context import current, speaks_for_program
from inscope._state import containers, origins
from inscope._state.origins import Origin
from inscope._tracing.calls import policy
from inscope._tracing.containers import pinning
from inscope._tracing.core import ops, prelude, refusals
from inscope._tracing.host import pure, text
from inscope._tracing.iteration import consumers
from inscope._tracing.libraries import crossing, frame_watcher
from inscope._tracing.objects import attributes

frame_watcher.runs_unrewritten_code.add(__name__)
_PLAIN_BASES = ("builtins", "collections", "types", "_thread")


def construct(cls: type, /, *args: Any, **kwargs: Any) -> Any:
    if issubclass(cls, (enum.Enum, pathlib.PurePath)):
        return pure.call(cls, *args, **kwargs)
    if cls.__flags__ & attributes.HEAP_TYPE and origins.packages_of(cls):
        return _with_library(cls, args, kwargs)
    if custom := attributes.special(cls, "__call__"):
        return ops.call(custom, *args, **kwargs)
    is_users = origins.origin_of(cls) is Origin.USER
    if is_users or issubclass(cls, (BaseException, *containers.BASES, types.SimpleNamespace)):
        return instantiate(cls, *args, **kwargs)
    if policy.is_rewritten(cls):
        return instantiate(cls, *args, **kwargs)
    return current().made(policy.handler(cls)(*args, **kwargs))


def _with_library(cls: type, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    trace = current()
    if origins.origin_of(cls) is Origin.USER and type(cls).__call__ is type.__call__:
        trace.library.swaps.activate(cls)
        return instantiate(cls, *args, **kwargs)
    trace.library.swaps.activate(cls)
    if origins.packages_of(cls) & origins.KERAS_PACKAGES:
        # A layer keeps its settings, and reads them when no graph is being built.
        args, kwargs = pinning.pinned_shallowly(args), pinning.pinned_shallowly(kwargs)
    made = crossing.call(cls, *args, **kwargs)
    if isinstance(made, tf.GradientTape):
        trace.tapes.append(made)
    return trace.made(made) if isinstance(made, cls) and not trace.paths.find(made) else made


def instantiate(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What `type.__call__` does."""
    made = ops.call(attributes.get(cls, "__new__"), cls, *args, **kwargs)
    if issubclass(type(made), cls):
        if origins.packages_of(cls) and not current().paths.find(made):
            current().made(made)
        initialize = attributes.class_attribute(type(made), "__init__")
        if initialize is not object.__init__:
            ops.call(initialize, made, *args, **kwargs)
        elif (args or kwargs) and cls.__new__ is object.__new__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
    return made


@speaks_for_program
def allocate(base: Any, cls: type, /, *args: Any, **kwargs: Any) -> Any:
    """A `__new__` that is written in C."""
    if issubclass(base, tuple):
        return tuple.__new__(cls, consumers.items_of(args[0]) if args else ())
    if issubclass(base, BaseException):
        return current().made(base.__new__(cls, *args, **kwargs))
    if base in (object, types.SimpleNamespace) or issubclass(base, containers.BASES):
        return current().made(base.__new__(cls))
    if base.__module__ not in _PLAIN_BASES:
        refusals.refuse_call(base)
    return current().made(base.__new__(cls, *pinning.pinned(args), **pinning.pinned(kwargs)))


def generated(function: Callable[..., Any]) -> Callable[..., Any]:
    """What stands in for a generated method."""
    name = function.__name__
    if name == "__init__":
        return functools.partial(_initialize, function)
    if name in ("__eq__", "__lt__", "__le__", "__gt__", "__ge__"):
        return functools.partial(_compare, name.strip("_"))
    if name in ("__setattr__", "__delattr__"):
        return functools.partial(_store_frozen, function)
    return functools.partial(text.call, function) if name == "__repr__" else function


def _initialize(function: Callable[..., Any], made: Any, /, *args: Any, **kwargs: Any) -> None:
    trace = current()
    if not trace.journal.is_local(made):
        refusals.refuse_call(function)
    trace.library.swaps.activate(type(made))
    factories = [f.default_factory for f in dataclasses.fields(made) if callable(f.default_factory)]
    for factory in factories:
        trace.library.swaps.activate(factory)
    given = {id(value) for value in (*args, *kwargs.values())}
    refusals.as_python(function, made, *args, **kwargs)
    for field in dataclasses.fields(made):
        if callable(field.default_factory) and id(getattr(made, field.name)) not in given:
            crossing.absorb(getattr(made, field.name))


def _compare(name: str, left: Any, right: Any) -> Any:
    if type(left) is not type(right):
        return NotImplemented
    names = tuple(field.name for field in dataclasses.fields(left) if field.compare)
    values = (ops.call(prelude.attributes_named, side, names) for side in (left, right))
    return ops.binary(name, *values)


def _store_frozen(function: Callable[..., Any], owner: Any, name: str, *value: Any) -> None:
    fields = {field.name for field in dataclasses.fields(owner)}
    if name in fields or origins.lookup(type(owner), function.__name__) is vars(type(owner)).get(
        function.__name__
    ):
        raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")
    ops.call(getattr(object, function.__name__), owner, name, *value)
