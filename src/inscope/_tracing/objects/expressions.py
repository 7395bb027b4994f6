"""Python's operators and its truth test, on every kind of value that a trace holds."""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs
from inscope._context import PLAIN, current
from inscope._state import containers, origins
from inscope._state.origins import Origin
from inscope._tracing.calls import callees
from inscope._tracing.containers import arrays, list_methods, mappings, sequences, stacks, views
from inscope._tracing.core import prelude
from inscope._tracing.host import pure, text
from inscope._tracing.iteration import sources
from inscope._tracing.libraries import crossing
from inscope._tracing.objects import attributes, comparisons, value_attributes
from inscope._tracing.regions import bounds, branches
from inscope._values import arithmetic, choices, parts, scalars
from inscope._values.runs import Marker
from inscope._values.standins import (
    ARITHMETIC,
    COMPARISONS,
    Choice,
    Deferred,
    Dynamic,
    Host,
    is_stand_in,
)

_IN_PLACE = {f"i{name.rstrip('_')}": name for name in ARITHMETIC}


def truth(value: Any) -> Any:
    """A bool, or a `Dynamic` one."""
    if type(value) in PLAIN:
        return bool(value)
    value = branches.resolve(value)
    cls = type(value)
    if cls is Choice:
        if all(type(option) in PLAIN for option in value.options.values()):
            return choices.where(value, bool)
        return branches.split(value, truth)
    if cls is Dynamic:
        return arithmetic.truth(value)
    if cls is Host:
        is_bool = type(value.example) is bool
        return (value if is_bool else scalars.host_call(bool, value)).concrete()
    if cls is Deferred:
        return _of_tensor(pure.tensor_behind(value))
    if parts.is_tensor_like(value) and not isinstance(value, (tf.data.Dataset, tf.data.Iterator)):
        return _of_tensor(tf.convert_to_tensor(value)) if parts.is_dense(value) else bool(value)
    return _of_object(value)


def _of_tensor(tensor: Any) -> Any:
    if tensor.shape.num_elements() not in (None, 1):
        raise ValueError("The truth value of an array with more than one element is ambiguous.")
    tensor = tensor if tensor.shape.rank == 0 else tf.reshape(tensor, [])
    if tensor.dtype != tf.bool:
        tensor = tf.not_equal(tensor, tf.zeros([], tensor.dtype))
    return Dynamic(tensor, bool)


def _of_object(value: Any) -> Any:
    if issubclass(type(value), Marker):
        value.refuse_use()
    for name in ("__bool__", "__len__"):
        if method := attributes.special(value, name):
            return truth(callees.call(method))
    if mappings.is_mapping(value) or type(value) in views.VIEWS:
        return truth(mappings.length(value))
    if sequences.is_sequence(value) or isinstance(value, set):
        return sequences.truth(value)
    return truth(value.length) if type(value) is sources.Range else bool(value)


def negate(test: Any) -> Any:
    return (not test) if type(test) is bool else arithmetic.negation(test)


def short_circuit(left: Any, right: Callable[[], Any], scope: Any, goes_on_if: bool) -> Any:
    """`and` and `or`."""
    test = truth(left)

    def stop() -> Any:
        return (not goes_on_if) if left is test else choices.narrow(left)

    return branches.choose(test, *((right, stop) if goes_on_if else (stop, right)), scope)


def unary(name: str, operand: Any) -> Any:
    if type(operand) in PLAIN:
        return getattr(operator, name)(operand)
    operand, function = branches.resolve(operand), getattr(operator, name)
    if type(operand) is Choice:
        return branches.split(operand, lambda option: unary(name, option))
    if type(operand) is Dynamic:
        return arithmetic.unary(name, operand)
    if method := overload(operand, f"__{name}__"):
        return callees.call(method)
    return (crossing.call if parts.is_tensor_like(operand) else pure.call)(function, operand)


def binary(name: str, left: Any, right: Any) -> Any:
    bounds.note_comparison(name, left, right)
    if type(left) in PLAIN and type(right) in PLAIN:
        return getattr(operator, name)(left, right)
    left, right = branches.resolve(left), branches.resolve(right)
    if type(left) is Choice or type(right) is Choice:
        return _with_choice(name, left, right)
    if (result := _overloaded(name, left, right)) is not NotImplemented:
        return result
    if name in _IN_PLACE:
        if (result := _in_place(name, left, right)) is not NotImplemented:
            return result
        name = _IN_PLACE[name]
    if name == "mod" and scalars.kind_of(left) in (str, bytes):
        return text.call(operator.mod, left, right)
    if parts.is_tensor_like(left) or parts.is_tensor_like(right):
        return _on_tensors(name, left, right)
    is_dynamic = Dynamic in (type(left), type(right))
    if is_dynamic and (result := _on_numbers(name, left, right)) is not NotImplemented:
        return result
    if name in ("eq", "ne"):
        return comparisons.equal(name, left, right)
    if (result := _on_containers(name, left, right)) is not NotImplemented:
        return result
    return pure.call(getattr(operator, name), left, right)


def _on_numbers(name: str, left: Any, right: Any) -> Any:
    if scalars.kind_of(left) and scalars.kind_of(right):
        return arithmetic.binary(name, left, right)
    if name not in ("eq", "ne") and (left is None or right is None):
        getattr(operator, name)(scalars.sample_of(left), scalars.sample_of(right))  # It raises.
    return (
        name == "ne" if name in ("eq", "ne") and (left is None or right is None) else NotImplemented
    )


def _on_tensors(name: str, left: Any, right: Any) -> Any:
    if name == "add" and len(current().journal.regions) > 1:
        left, right = graphs.past_neutral_op(left, right), graphs.past_neutral_op(right, left)
    if not is_stand_in(left):
        return crossing.call(getattr(operator, name), left, right)
    # Python would ask the stand-in first, and come back here.
    return crossing.call(getattr(right, _reflection(name)), left)


def _reflection(name: str) -> str:
    return f"__{COMPARISONS[name]}__" if name in COMPARISONS else f"__r{name.rstrip('_')}__"


def _with_choice(name: str, left: Any, right: Any) -> Any:
    choice, other = (left, right) if type(left) is Choice else (right, left)

    def apply(option: Any) -> Any:
        return binary(name, *((option, other) if choice is left else (other, option)))

    if name in ("eq", "ne") and all(map(_is_label, [other, *choice.options.values()])):
        return choices.where(choice, apply)
    if other is None and name not in ("eq", "ne") and stacks.is_convertible(choice):
        return apply(next(iter(choice.options.values())))  # It raises, as each option would.
    if name not in ("matmul", "imatmul") and (tensor := _like(choice, other)) is not None:
        return apply(tensor)
    return branches.split(choice, apply)


def _is_label(value: Any) -> bool:
    return type(value) in PLAIN or comparisons.is_enum(value)


def _like(choice: Choice, other: Any) -> Any:
    """A choice of numbers or a tensor, as the tensor that it acts as beside `other`.

    This keeps a branch out of every trip of a loop whose total starts as a Python zero.
    """
    found = [option for option in choice.options.values() if parts.is_tensor(option)]
    numbers = [o for o in choice.options.values() if scalars.kind_of(o) in (int, float)]
    if not parts.is_tensor(other) or len(found) != 1 or len(numbers) != len(choice.options) - 1:
        return None
    dtype, shape = found[0].dtype, found[0].shape
    fits = dtype.is_floating or (
        dtype.is_integer and all(scalars.kind_of(n) is int for n in numbers)
    )
    if dtype != other.dtype or not fits or not shape.is_fully_defined() or shape != other.shape:
        return None
    result = found[0]
    for index, option in choice.options.items():
        if option is not found[0]:
            result = tf.where(
                tf.equal(choice.tag, index), tf.convert_to_tensor(option, dtype), result
            )
    return result


def overload(value: Any, name: str) -> Any:
    """A special method that must be traced, which a library's own is not."""
    found = origins.lookup(type(value), name)
    if found is None or is_stand_in(value) or origins.origin_of(found) is Origin.LIBRARY:
        return None
    return attributes.special(value, name)


def _overloaded(name: str, left: Any, right: Any) -> Any:
    plain = _IN_PLACE.get(name, name)
    order = [(left, f"__{plain.rstrip('_')}__", right), (right, _reflection(plain), left)]
    if type(right) is not type(left) and issubclass(type(right), type(left)):
        order.reverse()
    if name in _IN_PLACE:
        order.insert(0, (left, f"__{name}__", right))
    for owner, method_name, argument in order:
        if method := overload(owner, method_name):
            result = callees.call(method, argument)
            if result is not NotImplemented:
                return result
        elif owner is left and origins.lookup(type(left), method_name) and _takes(left, right):
            break
    if name == "ne" and overload(left, "__eq__") and not overload(left, "__ne__"):
        return negate(truth(binary("eq", left, right)))
    return NotImplemented


def _takes(left: Any, right: Any) -> bool:
    """Whether the built-in operator of `left` would accept `right`, and so go first."""
    is_known = parts.is_tensor_like(right) or containers.is_container(right) or type(right) in PLAIN
    return is_known and (parts.is_tensor_like(left) or containers.is_container(left))


def _in_place(name: str, left: Any, right: Any) -> Any:
    if arrays.is_array(left) and not parts.is_tensor_like(right):
        arrays.change(left, getattr(operator, name), right)
        return left
    if isinstance(left, tf.Variable):
        return crossing.call(getattr(operator, name), left, right)
    storage = containers.storage_of(left)
    if not containers.is_container(left) or not hasattr(storage, f"__{name}__"):
        return NotImplemented
    if name == "iadd":
        list_methods.extend(left, right)
    elif mappings.is_mapping(left):
        callees.call(prelude.dict_update, left, right)
    else:
        list_methods.on_a_copy(getattr(_base_of(storage), f"__{name}__"))(left, right)
    return left


def _base_of(storage: Any) -> type:
    return next(base for base in (list, set, collections.deque) if isinstance(storage, base))


def _on_containers(name: str, left: Any, right: Any) -> Any:
    if name == "add" and value_attributes.Shape in (type(left), type(right)):
        return value_attributes.Shape(
            [*sequences.items(tuple(left)), *sequences.items(tuple(right))]
        )
    are_alike = (
        isinstance(left, tuple) is isinstance(right, tuple) and type(left) is not collections.deque
    )
    if name == "add" and are_alike and sequences.is_sequence(left) and sequences.is_sequence(right):
        return sequences.like(left, [*sequences.entries(left), *sequences.entries(right)])
    if name == "mul" and sequences.is_sequence(right) and not isinstance(left, np.ndarray):
        left, right = right, left
    if name == "mul" and sequences.is_sequence(left) and scalars.kind_of(right) is int:
        if type(right) is Dynamic:
            return callees.call(prelude.repeated, left, right)
        return sequences.like(left, sequences.opened(left) * operator.index(right))
    if name == "or_" and mappings.is_mapping(left) and mappings.is_mapping(right):
        merged = mappings.copy(left)
        callees.call(prelude.dict_update, merged, right)
        return merged
    return NotImplemented
