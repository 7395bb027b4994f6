"""`owner[key]`: reading it, setting it and deleting it."""

from __future__ import annotations

import operator
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, current
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.calls import callees
from inscope._tracing.containers import arrays, indexing, list_methods, mappings, sequences
from inscope._tracing.host import pure
from inscope._tracing.libraries import crossing
from inscope._tracing.objects import attributes, expressions
from inscope._tracing.regions import branches
from inscope._values import choices, parts
from inscope._values.standins import (
    Choice,
    Deferred,
    Dynamic,
    Host,
    is_stand_in,
)


def get_item(owner: Any, key: Any) -> Any:
    owner, key = branches.resolve(owner), branches.resolve(key)
    if type(owner) is Choice:
        return branches.split(owner, lambda option: get_item(option, key))
    if not is_stand_in(owner) and (method := expressions.overload(owner, "__getitem__")):
        return callees.call(method, key)
    if mappings.is_mapping(owner):
        return mappings.get(owner, key)
    if type(key) is Choice:
        return branches.split(key, lambda option: get_item(owner, option))
    if sequences.is_sequence(owner):
        return branches.present(indexing.get(owner, key), lambda: None)
    if parts.is_tensor_like(owner):
        return crossing.call(operator.getitem, owner, _tensor_key(key))
    if arrays.is_array(owner) and (type(key) is Dynamic or parts.is_symbolic(key)):
        return arrays.gather(owner, key)
    if isinstance(owner, type) or origins.origin_of(type(owner)) is Origin.LIBRARY:
        return crossing.call(operator.getitem, owner, pure.pinned(key))
    return pure.call(operator.getitem, owner, key)


def _tensor_key(key: Any) -> Any:
    key = branches.resolve(key)
    if type(key) is tuple:
        return tuple(map(_tensor_key, key))
    if type(key) is slice:
        return slice(*map(_tensor_key, (key.start, key.stop, key.step)))
    if not is_stand_in(key) or (type(key) is Host and key.steady):
        return key
    current().is_approximate = True
    return tf.convert_to_tensor(key)


def set_item(owner: Any, key: Any, value: Any) -> None:
    """Sets an item, or deletes it if `value` is MISSING."""
    owner, key = choices.narrow(owner), branches.resolve(key)
    name, arguments = ("delitem", (key,)) if value is MISSING else ("setitem", (key, value))
    if type(owner) is Choice:
        branches.split(owner, lambda option: set_item(option, key, value))
    elif not is_stand_in(owner) and (method := attributes.special(owner, f"__{name}__")):
        callees.call(method, *arguments)
    elif mappings.is_mapping(owner):
        mappings.store(owner, key, value)
    elif type(key) is Choice:
        branches.split(key, lambda option: set_item(owner, option, value))
    elif sequences.is_sequence(owner) and not isinstance(owner, tuple):
        list_methods.store(owner, key, value)
    elif arrays.is_array(owner):
        arrays.store(owner, key, value)
    elif type(owner) is not Deferred and origins.lookup(type(owner), f"__{name}__") is None:
        raise TypeError(f"{type(owner).__name__!r} object does not support item assignment")
    else:
        callees.refuse_call(getattr(operator, name))
