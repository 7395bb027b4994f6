"""Identity, equality and membership."""

from __future__ import annotations

import collections
import enum
import operator
from typing import Any

from inscope._context import PLAIN, current, refuse
from inscope._state import containers, origins
from inscope._tracing.containers import mappings, sequences, set_members
from inscope._tracing.core import ops, prelude
from inscope._tracing.host import pure
from inscope._tracing.objects import expressions
from inscope._tracing.reads import access
from inscope._tracing.regions import branches
from inscope._values import choices, copying, parts, scalars
from inscope._values.runs import has_markers
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue, is_stand_in


def is_enum(value: Any) -> bool:
    return issubclass(type(value), enum.Enum)


def identical(left: Any, right: Any) -> Any:
    left, right = choices.narrow(left), choices.narrow(right)
    if left is right:
        if id(left) in current().library.kept_wrappers:
            refuse("aliasing", "`is` compares a list or dict that a tensor loop stores anew.")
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
    if scalars.type_of(left) is None or scalars.type_of(left) is not scalars.type_of(right):
        return type(left) is type(right) is HostValue and _objects_are_one(left, right)
    return expressions.truth(expressions.binary("eq", left, right))


def _objects_are_one(left: Any, right: Any) -> bool:
    """Two paths that lead to different objects now must do so on a later call."""
    trace = current()
    if type(left) is not type(right) or type(left) in PLAIN:
        return False
    if id(left) in copying.frozen.get() or id(right) in copying.frozen.get():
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
    elif _kind(left) and _kind(left) is _kind(right) and not is_constant(left, right):
        compare = prelude.mappings_equal if _kind(left) is dict else prelude.sequences_equal
        result = ops.call(compare, left, right)
    elif _kind(left) is not _kind(right) and all(
        _kind(v) or type(v) in PLAIN for v in (left, right)
    ):
        result = False
    else:
        return pure.call(getattr(operator, name), left, right)
    return result if name == "eq" else ops.negate(expressions.truth(result))


def _compares_by_identity(value: Any) -> bool:
    return origins.lookup(type(value), "__eq__") is object.__eq__


def _kind(value: Any) -> type | None:
    storage = containers.storage_of(value)
    kinds = (list, tuple, dict, collections.deque)
    return next(
        (kind for kind in kinds if not is_stand_in(value) and isinstance(storage, kind)), None
    )


def is_constant(*values: Any) -> bool:
    return all(type(v) is tuple and all(type(item) in PLAIN for item in v) for v in values)


@branches.on_each_option
def contains(container: Any, item: Any) -> Any:
    item = branches.resolve(item)
    if method := expressions.override(container, "__contains__"):
        return expressions.truth(ops.call(method, item))
    return ops.kind_of(container).contains(container, item)


def contains_purely(container: Any, item: Any) -> Any:
    return expressions.truth(pure.call(operator.contains, container, item))


def is_known_to_entry(value: Any) -> bool:
    return type(value) in PLAIN or type(value) is HostValue


def in_set(container: Any, item: Any) -> Any:
    if type(item) is Choice:
        return branches.split(item, lambda option: in_set(container, option))
    flags = set_members.flags_of(container)
    if flags and type(item) is not Dynamic and (item := mappings.as_key(item)) in flags:
        return flags[item].get()
    trace, found = current(), sequences.stored_entries(container)
    node = trace.paths.find(container)
    if is_known_to_entry(item) and node is not None and sequences.is_untouched(container):
        operand = item.node if type(item) is HostValue else item
        test = trace.paths.call(set.__contains__, node, operand, label=f"a member of {node.label}")
        trace.paths.guard("{0} is {1}", test, test.example, label=test.label)
        access.note_read(container, node)
        return test.example
    found = sequences.open_entries(found)
    if has_markers(found) or type(item) is Dynamic:
        return ops.call(prelude.contains, container, item)
    if parts.is_tensor_like(item):
        raise TypeError("Tensor is unhashable. Instead, use tensor.ref() as the key.")
    return mappings.as_key(item) in set(found)
