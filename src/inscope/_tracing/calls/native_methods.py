"""Methods that are written in C, by the class that defines them."""

from __future__ import annotations

import collections
import contextvars
import functools
import io
import itertools
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from inscope._context import MISSING, PLAIN, current
from inscope._state import origins
from inscope._tracing.calls import construction, policy, standard_calls
from inscope._tracing.containers import arrays, list_methods, mappings, sequences, views
from inscope._tracing.core import ops, prelude, refusals
from inscope._tracing.host import context_variables, effects, locks, pure, readings, text
from inscope._tracing.iteration import consumers, iterators
from inscope._tracing.objects import attributes, comparisons
from inscope._tracing.reads import access

_TEXT_METHODS = ("format", "format_map", "__repr__", "__str__", "__format__")
_OF_OBJECT: dict[str, Callable[..., Any]] = {
    "__getattribute__": lambda owner, name: attributes.get_plainly(owner, name),
    "__setattr__": lambda owner, name, value: attributes.store_plainly(owner, str(name), value),
    "__delattr__": lambda owner, name: attributes.store_plainly(owner, str(name), MISSING),
    "__eq__": lambda left, right: comparisons.identical(left, right) or NotImplemented,
    "__init__": object.__init__,
}
_UNCHANGING = {*PLAIN, object, tuple, frozenset, slice, *views.VIEWS}
"""The classes whose methods change nothing."""
_DESCRIPTORS = (
    *(types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(types.MemberDescriptorType, types.GetSetDescriptorType),
    *(property, staticmethod, classmethod),
)
_OF_DESCRIPTOR: dict[str, Callable[..., Any]] = {
    "__get__": lambda kind, found, owner, cls=None: attributes.bind_as(
        kind, found, owner, cls or type(owner), getattr(found, "__name__", "")
    ),
    "__set__": lambda kind, found, owner, value: attributes.store_through(
        kind, found, owner, "", value
    ),
    "__delete__": lambda kind, found, owner: attributes.store_through(
        kind, found, owner, "", MISSING
    ),
}
_IN_PRELUDE = {
    (dict, "update"): "dict_update",
    (dict, "__init__"): "dict_update",
    (dict, "setdefault"): "dict_setdefault",
    (dict, "pop"): "dict_pop",
    (list, "index"): "index",
    (list, "count"): "count",
    (list, "remove"): "remove",
    (list, "sort"): "sort",
    (list, "__contains__"): "contains",
}


def bound(method: Any) -> Callable[..., Any]:
    owner, name = method.__self__, method.__name__
    if issubclass(type(owner), type) and name == "__new__":
        return functools.partial(construction.allocate, owner)
    if issubclass(type(owner), type) and name == "fromkeys":
        return functools.partial(ops.callee(prelude.dict_from_keys), owner)
    if owner is itertools.chain and name == "from_iterable":
        return ops.callee(prelude.flattened)
    found = (vars(base).get(name) for base in type(owner).__mro__)
    descriptor = next((d for d in found if _binds(d, owner, method)), None)
    if descriptor is None:
        is_class = issubclass(type(owner), type)
        return policy.handler(method, _unwrapped(origins.lookup(owner, name)) if is_class else None)
    return functools.partial(unbound(descriptor), owner)


def _binds(descriptor: Any, owner: Any, method: Callable[..., Any]) -> bool:
    is_method = type(descriptor) in (types.MethodDescriptorType, types.WrapperDescriptorType)
    return is_method and descriptor.__get__(owner, type(owner)) == method


def _unwrapped(member: Any) -> Any:
    return member.__func__ if type(member) is staticmethod else member


def unbound(descriptor: Any) -> Callable[..., Any]:
    return policy.checked(_handler(descriptor))


def _handler(descriptor: Any) -> Callable[..., Any]:
    base, name = descriptor.__objclass__, descriptor.__name__
    family = (
        dict if issubclass(base, dict) else list if base in (tuple, collections.deque) else base
    )
    if base is collections.defaultdict and name == "__init__":
        return _initialize_default_dict
    if (family, name) in _IN_PRELUDE:
        return ops.callee(getattr(prelude, _IN_PRELUDE[family, name]))
    if name in _TEXT_METHODS:
        return functools.partial(text.call, descriptor)
    if family is dict and name in mappings.METHODS:
        return mappings.METHODS[name]
    if base in (list, collections.deque, set):
        return list_methods.method(descriptor)
    if name in _OF_OBJECT and (base in (object, type) or name != "__init__") and name != "__eq__":
        return _OF_OBJECT[name]
    return _of_other_class(descriptor, base, name)


def _of_other_class(descriptor: Any, base: type, name: str) -> Callable[..., Any]:
    if base is object and name == "__eq__":
        return _OF_OBJECT[name]
    if base is type and name == "__call__":
        return construction.instantiate
    if base is tuple and name in list_methods.METHODS:
        return list_methods.METHODS[name]
    if name == "__next__" or (base is types.GeneratorType and name in ("send", "throw", "close")):
        return functools.partial(iterators.resume, descriptor)
    if base is contextvars.ContextVar and name in context_variables.METHODS:
        return context_variables.METHODS[name]
    if base in locks.CLASSES:
        return locks.method(descriptor)
    if name in _OF_DESCRIPTOR and base in _DESCRIPTORS:
        return functools.partial(_OF_DESCRIPTOR[name], base)
    if base is weakref.ref and name == "__call__":
        return standard_calls.referent_of
    if name == "__init__" and issubclass(base, (BaseException, types.SimpleNamespace)):
        return functools.partial(refusals.as_python, descriptor)
    if issubclass(base, BaseException) or base in (
        types.FunctionType,
        property,
        types.MappingProxyType,
    ):
        return functools.partial(refusals.as_python, descriptor)
    if base in (str, bytes) and name == "join":
        return _join
    if base is np.ndarray and name in arrays.CHANGING_METHODS:
        return lambda array, *a, **k: arrays.change(array, functools.partial(descriptor, **k), *a)
    if issubclass(base, io.IOBase) or base.__module__ == "_io":
        return functools.partial(_on_stream, descriptor)
    if base is type and name == "__subclasses__":
        return functools.partial(readings.read, descriptor)
    if base is type and name in ("mro", "__instancecheck__", "__subclasscheck__"):
        return functools.partial(pure.inspect_now, descriptor)
    if base in _UNCHANGING:
        return functools.partial(pure.call, descriptor)
    return policy.handler(descriptor)


def _initialize_default_dict(
    mapping: Any, factory: Any = None, /, *args: Any, **kwargs: Any
) -> None:
    if not current().journal.is_local(mapping):
        refusals.refuse_call(collections.defaultdict.__init__)
    mapping.default_factory = factory
    ops.call(prelude.dict_update, mapping, *args, **kwargs)


def _join(separator: Any, pieces: Any) -> Any:
    return text.call(text.joined, separator, sequences.new_list(consumers.entries_of(pieces)))


def _on_stream(descriptor: Any, stream: Any, *args: Any) -> Any:
    """Writing to the terminal is replayed as `print` is. A file may be read back, so it is not."""
    is_terminal = any(stream is access.read_module(sys, name) for name in ("stdout", "stderr"))
    if not is_terminal or descriptor.__name__ not in ("write", "flush"):
        refusals.refuse_call(descriptor)
    effects.record(descriptor, (stream,), args, {})
    return pure.call(len, *args) if args else None
