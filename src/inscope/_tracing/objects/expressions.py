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
from inscope._rewrite.operators import Scope
from inscope._state import containers, origins
from inscope._state.origins import Origin
from inscope._tracing.containers import mappings, sequences, stacks
from inscope._tracing.core import closed, ops, prelude, refusals, retries
from inscope._tracing.host import pure, text
from inscope._tracing.libraries import crossing
from inscope._tracing.objects import attributes, comparisons, shape_methods
from inscope._tracing.regions import bounds, branches
from inscope._values import arithmetic, choices, parts, scalars
from inscope._values.runs import Marker
from inscope._values.standins import (
    ARITHMETIC,
    COMPARISONS,
    Choice,
    Dynamic,
    is_stand_in,
)

_IN_PLACE = {f"i{name.rstrip('_')}": name for name in ARITHMETIC}


def truth(value: Any) -> Any:
    """A bool, or a `Dynamic` one."""
    if type(value) in PLAIN:
        return bool(value)
    value = branches.resolve(value)
    if method := override(value, "__bool__") or override(value, "__len__"):
        return truth(ops.call(method))
    return ops.kind_of(value).truth(value)


def known_truth(value: Any) -> bool:
    """For a test that no branch can follow, as in a generator that Python runs."""
    test = truth(value)
    if type(test) is not bool:
        retries.drive_or_refuse("host-read", "A generator branches on a tensor.")
    return test


@branches.on_each_option
def length(value: Any) -> Any:
    method = override(value, "__len__")
    return ops.call(method) if method else ops.kind_of(value).length(value)


def override(value: Any, name: str) -> Any:
    """A special method in Python that answers in place of the value's kind; else None."""
    is_ours = is_stand_in(value) or issubclass(type(value), Marker) or parts.is_dense(value)
    return None if is_ours else attributes.special(value, name)


def short_circuit(
    left: Any, right: Callable[[], Any], scope: Scope | None, goes_on_if: bool
) -> Any:
    """`and` and `or`."""
    test = truth(left)

    def stop() -> Any:
        return (not goes_on_if) if left is test else choices.narrow(left)

    return branches.choose(test, *((right, stop) if goes_on_if else (stop, right)), scope)


def unary(name: str, operand: Any) -> Any:
    if type(operand) in PLAIN:
        return refusals.as_python(getattr(operator, name), operand)
    operand, function = branches.resolve(operand), getattr(operator, name)
    if type(operand) is Choice:
        return branches.split(operand, lambda option: unary(name, option))
    if type(operand) is Dynamic:
        return arithmetic.unary(name, operand)
    if method := overload(operand, f"__{name}__"):
        return ops.call(method)
    return (crossing.call if parts.is_tensor_like(operand) else pure.call)(function, operand)


def binary(name: str, left: Any, right: Any) -> Any:
    bounds.note_comparison(name, left, right)
    if type(left) in PLAIN and type(right) in PLAIN:
        return refusals.as_python(getattr(operator, name), left, right)
    return closed.operate(_binary, name, left, right)


def _binary(name: str, left: Any, right: Any) -> Any:
    left, right = branches.resolve(left), branches.resolve(right)
    if type(left) is Choice or type(right) is Choice:
        return _with_choice(name, left, right)
    if (result := _overloaded(name, left, right)) is not NotImplemented:
        return result
    if (
        result := shape_methods.binary(_IN_PLACE.get(name, name), left, right)
    ) is not NotImplemented:
        return result
    if name in _IN_PLACE:
        if (result := ops.kind_of(left).in_place(left, name, right)) is not NotImplemented:
            return result
        name = _IN_PLACE[name]
    if name == "mod" and scalars.type_of(left) in (str, bytes):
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
    if scalars.type_of(left) and scalars.type_of(right):
        return arithmetic.binary(name, left, right)
    if name not in ("eq", "ne") and (left is None or right is None):
        samples = scalars.sample_of(left), scalars.sample_of(right)
        refusals.as_python(getattr(operator, name), *samples)  # It raises.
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
    numbers = [o for o in choice.options.values() if scalars.type_of(o) in (int, float)]
    if not parts.is_tensor(other) or len(found) != 1 or len(numbers) != len(choice.options) - 1:
        return None
    dtype, shape = found[0].dtype, found[0].shape
    fits = dtype.is_floating or (
        dtype.is_integer and all(scalars.type_of(n) is int for n in numbers)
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
            result = ops.call(method, argument)
            if result is not NotImplemented:
                return result
        elif owner is left and origins.lookup(type(left), method_name) and _takes(left, right):
            break
    if name == "ne" and overload(left, "__eq__") and not overload(left, "__ne__"):
        return ops.negate(truth(binary("eq", left, right)))
    return NotImplemented


def _takes(left: Any, right: Any) -> bool:
    """Whether the built-in operator of `left` would accept `right`, and so go first."""
    is_known = parts.is_tensor_like(right) or containers.is_container(right) or type(right) in PLAIN
    return is_known and (parts.is_tensor_like(left) or containers.is_container(left))


def _on_containers(name: str, left: Any, right: Any) -> Any:
    are_alike = (
        isinstance(left, tuple) is isinstance(right, tuple) and type(left) is not collections.deque
    )
    if name == "add" and are_alike and sequences.is_sequence(left) and sequences.is_sequence(right):
        return sequences.like(left, [*sequences.entries(left), *sequences.entries(right)])
    if name == "mul" and sequences.is_sequence(right) and not isinstance(left, np.ndarray):
        left, right = right, left
    if name == "mul" and sequences.is_sequence(left) and scalars.type_of(right) is int:
        if type(right) is Dynamic:
            return ops.call(prelude.repeated, left, right)
        return sequences.like(left, sequences.opened(left) * operator.index(right))
    if name == "or_" and mappings.is_mapping(left) and mappings.is_mapping(right):
        merged = mappings.copy(left)
        ops.call(prelude.dict_update, merged, right)
        return merged
    return NotImplemented
