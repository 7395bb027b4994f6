"""Attributes of the values that are not plain objects: tensors, stand-ins and containers."""

from __future__ import annotations

import functools
import threading
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tensors, tracking
from inscope._context import MISSING, current, refuse, speaks_for_program
from inscope._state import containers
from inscope._tracing.containers import arrays, sequences
from inscope._tracing.core import ops
from inscope._tracing.host import pure
from inscope._tracing.libraries import crossing
from inscope._tracing.objects import shape_methods
from inscope._tracing.reads import access
from inscope._values import parts, scalars, shapes, tensor_values
from inscope._values.shapes import Shape
from inscope._values.standins import LAYOUT, Dynamic, HostValue


def of_container(owner: Any, name: str) -> Any:
    """A tracking wrapper's methods are those of the plain container in it. Else MISSING."""
    cls = type(owner)
    if cls is tracking.TupleWrapper:
        return ops.get_attribute(tracking.proxy_storage(owner), name)
    if cls not in containers.WRAPPERS:
        return MISSING
    storage = access.storage_of(owner)
    base = next(b for b in type(storage).__mro__ if b not in containers.WRAPPERS)
    if name in dir(base) and not name.startswith("__"):
        return getattr(base, name).__get__(storage)
    return crossing.run(getattr, owner, name)


def of_library_object(owner: Any, name: str) -> Any:
    if parts.is_symbolic(owner) and not hasattr(owner, name):
        _guard_absent(owner, name)
    value = crossing.run(getattr, owner, name)
    if name == "shape" and id(owner) in shapes.worked_out.get():
        return shapes.with_lost_sizes(value)
    return crossing.absorb(value) if containers.is_container(value) else value


def _guard_absent(tensor: Any, name: str) -> None:
    """An input stands for an eager tensor, on which the program may have set the attribute."""
    paths, node = current().paths, current().node_of(tensor)
    if node is not None:
        found = paths.call(hasattr, node, name, label=f"the attributes of {node.label}")
        paths.guard("{0} is {1}", found, found.example, label=found.label)
        if found.example:
            refuse("eager-only", f"`{name}` is read from a tensor that is older than the call.")


def is_thread_local(owner: Any) -> bool:
    return issubclass(type(owner), threading.local)


def bind_method(function: Callable[..., Any], owner: Any) -> Any:
    return types.MethodType(function, owner)


def annotate(tensor: Any, name: str, value: Any) -> None:
    if id(tensor) in current().stand_ins:
        refuse("escaping-object", f"`{name}` is set on a tensor that is older than the call.")
    delattr(tensor, name) if value is MISSING else setattr(tensor, name, value)


def of_tensor(tensor: Any, name: str) -> Any:
    if name == "numpy":
        return (
            MISSING if not _has_value(tensor) else types.MethodType(tensor_values.numpy_of, tensor)
        )
    if name == "set_shape" and parts.is_symbolic(tensor):
        return types.MethodType(_set_shape, tensor)
    if name not in ("shape", "get_shape", "ndim"):
        return MISSING
    if type(shape := shape_methods.of_tensor(tensor)) is not Shape:
        return MISSING
    if name == "ndim":
        return sequences.length(shape) if hasattr(tensor, name) else MISSING
    return shape if name == "shape" else types.MethodType(_itself, shape)


def _set_shape(tensor: tf.Tensor, shape: Any) -> None:
    before = tensor.shape
    crossing.call(tensor.set_shape, shape)
    shapes.check_stated(tensor, before)


def _itself(value: Any) -> Any:
    return value


def _has_value(tensor: Any) -> bool:
    return not tensors.is_composite(tensor) or isinstance(tensor, tf.RaggedTensor)


def of_stand_in(owner: Any, name: str) -> Any:
    if (
        type(owner) is HostValue
        and name in LAYOUT
        and isinstance(owner.example, (np.ndarray, np.generic))
    ):
        return getattr(owner.example, name)
    if tensor_values.is_numpy_form(owner) and name in ("shape", "ndim"):
        shape = tuple(
            tensor_values.size_of(owner.args[0], axis) for axis in range(owner.args[0].shape.rank)
        )
        return shape if name == "shape" else len(shape)
    if name == "value" and id(owner) in shape_methods.dimensions.get():
        return Dynamic(owner.tensor, int)
    kind = type(owner.example) if type(owner) is HostValue else owner.kind
    if name == "__class__" and kind is not None:
        return kind
    if kind is not None and not hasattr(kind, name):
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")
    if callable(getattr(kind or np.ndarray, name, None)) or (kind is None and hasattr(str, name)):
        return types.MethodType(_method_named(name), owner)
    return pure.call(getattr, owner, name)


@functools.cache
def _method_named(name: str) -> Any:
    @speaks_for_program
    def apply(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(owner, name)(*args, **kwargs)

    def method(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if name in arrays.CHANGING_METHODS and type(owner) is HostValue and arrays.is_array(owner):
            return arrays.change(owner, functools.partial(apply, **kwargs), *args)
        if name in (*arrays.CHANGING_METHODS, "tofile", "dump") or "out" in kwargs:
            refuse("unknown-call", f"`{name}` changes a value that comes from a tensor.")
        if name == "item" and tensor_values.is_numpy_form(owner):
            return tensor_values.number_of(owner.args[0], None)
        if name == "item" and type(owner) is Dynamic:
            kind = type(scalars.sample_of(owner).item())
            return Dynamic(scalars.exact_tensor(owner, kind), kind)
        return pure.call(apply, owner, *args, **kwargs)

    return method
