"""`owner[key]`: reading it, setting it and deleting it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import tensorflow as tf

from inscope._context import MISSING, current
from inscope._state import origins
from inscope._tracing.containers import arrays
from inscope._tracing.core import ops, refusals
from inscope._tracing.host import pure
from inscope._tracing.objects import expressions
from inscope._tracing.regions import branches
from inscope._values import parts
from inscope._values.standins import (
    Dynamic,
    HostValue,
    is_stand_in,
)


@branches.on_each_option
def get_item(owner: Any, key: Any) -> Any:
    key = branches.resolve(key)
    if method := expressions.overload(owner, "__getitem__"):
        return ops.call(method, key)
    return ops.kind_of(owner).get_item(owner, key)


@branches.on_each_option
def set_item(owner: Any, key: Any, value: Any) -> None:
    """Sets an item, or deletes it if `value` is MISSING."""
    key = branches.resolve(key)
    name, arguments = ("__delitem__", (key,)) if value is MISSING else ("__setitem__", (key, value))
    if method := expressions.override(owner, name):
        ops.call(method, *arguments)
    else:
        ops.kind_of(owner).set_item(owner, key, value)


def for_each_key(key: Any, use: Callable[[Any], Any]) -> Any:
    return branches.on_each_option(use)(key)


def reject_store(cls: type, value: Any) -> NoReturn:
    """Python's error for a class without item assignment; a refusal if C code has that."""
    name = "delitem" if value is MISSING else "setitem"
    if origins.lookup(cls, f"__{name}__") is None:
        raise TypeError(f"{cls.__name__!r} object does not support item assignment")
    refusals.refuse_call(getattr(operator, name))


def of_array(array: Any, key: Any) -> Any:
    if type(key) is Dynamic or parts.is_symbolic(key):
        return arrays.gather(array, key)
    return pure.call(operator.getitem, array, key)


def tensor_key(key: Any) -> Any:
    key = branches.resolve(key)
    if type(key) is tuple:
        return tuple(map(tensor_key, key))
    if type(key) is slice:
        return slice(*map(tensor_key, (key.start, key.stop, key.step)))
    if not is_stand_in(key) or (type(key) is HostValue and key.steady):
        return key
    current().is_approximate = True
    return tf.convert_to_tensor(key)
