"""Identity, equality and membership."""

from __future__ import annotations

import collections
import enum
import operator
from typing import Any

import tensorflow as tf

from inscope._context import PLAIN, current, refuse
from inscope._state import containers, origins
from inscope._tracing.calls import callees
from inscope._tracing.containers import mappings, sequences, set_members, views
from inscope._tracing.core import prelude
from inscope._tracing.host import pure
from inscope._tracing.objects import attributes, expressions, value_attributes
from inscope._tracing.regions import branches
from inscope._values import arithmetic, choices, parts, scalars
from inscope._values.runs import has_markers
from inscope._values.standins import Choice, Deferred, Dynamic, Host, is_stand_in


def is_enum(value: Any) -> bool:
    return issubclass(type(value), enum.Enum)


def identical(left: Any, right: Any) -> Any:
    left, right = choices.narrow(left), choices.narrow(right)
    if left is right:
        return True
    if type(right) is Choice or (is_stand_in(right) and type(left) is not Choice):
        left, right = right, left
    if type(left) is Choice:
        results = {id(option): identical(option, right) for option in left.options.values()}
        if all(type(result) is bool for result in results.values()):
            return choices.where(left, lambda option: results[id(option)])
        return branches.split(left, lambda option: identical(option, right))
    if is_stand_in(left):
        return _stand_in_is(left, right)
    return _objects_are_one(left, right)


def _stand_in_is(left: Any, right: Any) -> Any:
    if type(left) is Deferred and left.kind is None:
        left.concrete()
    if scalars.kind_of(left) is None or scalars.kind_of(left) is not scalars.kind_of(right):
        return type(left) is type(right) is Host and _objects_are_one(left, right)
    return expressions.truth(expressions.binary("eq", left, right))


def _objects_are_one(left: Any, right: Any) -> bool:
    """Two paths that lead to different objects now must do so on a later call."""
    trace = current()
    if type(left) is not type(right) or type(left) in PLAIN:
        return False
    if id(left) in trace.copies or id(right) in trace.copies:
        refuse("aliasing", "`is` compares an object that a tensor loop has copied.")
    nodes = [trace.node_of(value) for value in (left, right)]
    if nodes[0] is None or nodes[1] is None:
        return False
    same = nodes[0].example is nodes[1].example
    label = f"{nodes[0].label} is {nodes[1].label}"
    trace.paths.guard("({0} is {1}) is {2}", *nodes, same, label=label)
    return same


def equal(name: str, left: Any, right: Any) -> Any:
    """`==` or `!=`, where neither side is a tensor or has an operator of the user's."""
    if _compares_by_identity(left) and _compares_by_identity(right):
        result = identical(left, right)
    elif value_attributes.Shape in (type(left), type(right)):
        result = callees.call(prelude.sequences_equal, *map(_sizes, (left, right)))
    elif _kind(left) and _kind(left) is _kind(right) and not _is_constant(left, right):
        compare = prelude.mappings_equal if _kind(left) is dict else prelude.sequences_equal
        result = callees.call(compare, left, right)
    elif _kind(left) is not _kind(right) and all(
        _kind(v) or type(v) in PLAIN for v in (left, right)
    ):
        result = False
    else:
        return pure.call(getattr(operator, name), left, right)
    return result if name == "eq" else expressions.negate(expressions.truth(result))


def _sizes(shape: Any) -> Any:
    return tuple(shape) if isinstance(shape, tf.TensorShape) else shape


def _compares_by_identity(value: Any) -> bool:
    return origins.lookup(type(value), "__eq__") is object.__eq__


def _kind(value: Any) -> type | None:
    storage = containers.storage_of(value)
    kinds = (list, tuple, dict, collections.deque)
    return next(
        (kind for kind in kinds if not is_stand_in(value) and isinstance(storage, kind)), None
    )


def _is_constant(*values: Any) -> bool:
    return all(type(v) is tuple and all(type(item) in PLAIN for item in v) for v in values)


def contains(container: Any, item: Any) -> Any:
    container, item = branches.resolve(container), branches.resolve(item)
    if type(container) is Choice:
        return branches.split(container, lambda option: contains(option, item))
    if not is_stand_in(container) and (method := attributes.special(container, "__contains__")):
        return expressions.truth(callees.call(method, item))
    if mappings.is_mapping(container):
        return mappings.contains(container, item)
    if isinstance(container, set) and not is_stand_in(container):
        return _in_set(container, item)
    if type(container) in (str, bytes, Host, Deferred) or _all_plain(container, item):
        return expressions.truth(pure.call(operator.contains, container, item))
    if type(container) is Dynamic:
        return arithmetic.truth(pure.call(operator.contains, container, item).concrete())
    return callees.call(prelude.contains, container, item)


def _all_plain(container: Any, item: Any) -> bool:
    if type(item) not in PLAIN and type(item) is not Host:
        return False
    is_table = type(container) in (range, frozenset) or _is_constant(container)
    if type(container) in views.VIEWS and not views.uncertain_view(container):
        return _is_constant(tuple(views.as_of_now(container)))
    return is_table


def _in_set(container: Any, item: Any) -> Any:
    if type(item) is Choice:
        return branches.split(item, lambda option: _in_set(container, option))
    flags = set_members.flags_of(container)
    if flags and type(item) is not Dynamic and (item := mappings.as_key(item)) in flags:
        return flags[item].get()
    trace, found = current(), sequences.stored_entries(container)
    node = trace.paths.find(container)
    is_host = type(item) in PLAIN or type(item) is Host
    if is_host and node is not None and sequences.is_untouched(container):
        operand = item.node if type(item) is Host else item
        test = trace.paths.call(set.__contains__, node, operand, label=f"a member of {node.label}")
        trace.paths.guard("{0} is {1}", test, test.example, label=test.label)
        trace.note_read(container, node)
        return test.example
    found = sequences.open_entries(found)
    if has_markers(found) or type(item) is Dynamic:
        return callees.call(prelude.contains, container, item)
    if parts.is_tensor_like(item):
        raise TypeError("Tensor is unhashable. Instead, use tensor.ref() as the key.")
    return mappings.as_key(item) in set(found)
