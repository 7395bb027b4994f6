"""The first read of an old value guards it, or makes it an input."""

from __future__ import annotations

import enum
import functools
import operator
import types
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tensors, tracking
from inscope._compat.execution import to_eager
from inscope._context import MISSING, PLAIN, Node, current
from inscope._state import containers, origins
from inscope._tracing.core import ops, unwatched
from inscope._tracing.reads import boxes, old_runs, tensor_inputs
from inscope._values import parts
from inscope._values.standins import HostValue, pin, same_value

_SCALARS = (int, float, complex, str, bytes)
_BY_VALUE = frozenset(map(id, (range, frozenset, tf.TensorShape, tf.TypeSpec, np.dtype)))
_MODULE_BASES = {*tf.Module.__mro__}
_CLOSED = {*PLAIN, type(MISSING), type, types.ModuleType, types.FunctionType, property}
"""The classes whose instances are lifted without running any code of the program's."""
_FEWEST_SWITCHES = 4
_BULK = 32
"""A constant table longer than this is guarded whole."""


def pin_lifted(value: Any) -> None:
    """Ties the trace to the old value behind a stand-in, which some code has read raw."""
    trace = current()
    if type(value) is HostValue:
        value.concrete()
    elif id(value) in trace.stand_ins:
        node = trace.stand_ins[id(value)][1]
        trace.paths.guard("{0} is {1}", node, node.example, label=f"the identity of {node.label}")


def lift_child(node: Node, parent: Node, key: Any) -> Any:
    """Lifts part of a container. Parts of an argument are arguments too; attributes are not."""
    if node.lifted is None and parent.is_argument:
        node.is_argument = True
        if type(parent.spec) is not type(None) and tf.nest.is_nested(parent.spec):
            node.spec = parent.spec[key]
    return lift(node)


def lift(node: Node) -> Any:
    if node.lifted is None:
        node.lifted = (node.example,)
        is_closed = type(node.example) in _CLOSED
        node.lifted = (_lift(node) if is_closed else unwatched.watched(_lift, node),)
    return node.lifted[0]


def _lift(node: Node) -> Any:
    trace, value = current(), node.example
    cls = type(value)
    if value is None or value is MISSING or cls is bool or _is_fixture(cls):
        trace.paths.guard("{0} is {1}", node, value, label=node.label)
        return value
    if parts.belongs_to_graph(value):
        # It is left over from another graph, and is an error only if it is used.
        guard_type(node)
        return stands_for(value, node)
    if cls is tracking.TupleWrapper or issubclass(cls, tuple) or cls is slice:
        return _structure(node)
    if trace.is_guest and (issubclass(cls, (np.ndarray, tf.Tensor)) or parts.is_atom(value)):
        return value
    if cls in _SCALARS or issubclass(cls, np.generic):
        return _scalar(node)
    if node.is_argument and issubclass(cls, np.ndarray):
        return _argument_array(node)
    if cls is np.ndarray:
        return boxes.of_array(node)
    if (lifted := tensor_inputs.lift(node)) is not None:
        return stands_for(lifted, node)
    if cls in PLAIN or not _BY_VALUE.isdisjoint(map(id, cls.__mro__)):
        pin(node)
        return value
    if cls in (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType):
        return _method(node)
    if _is_held_by_identity(value):
        trace.paths.guard(
            "{0} is {1}", node, trace.paths.fixed(value, node.label), label=node.label
        )
        return value
    guard_type(node)
    trace.paths.register(value, node)
    return value


def stands_for(lifted: Any, node: Node) -> Any:
    current().stand_ins.setdefault(id(lifted), (lifted, node))
    return lifted


def guard_type(node: Node) -> None:
    cls = type(node.example)
    current().paths.guard("type({0}) is {1}", node, cls, label=f"the type of {node.label}")


def _is_fixture(cls: type) -> bool:
    return issubclass(cls, (type, types.ModuleType, enum.Enum, tf.DType))


def _has_library_state(cls: type) -> bool:
    own = [base for base in cls.__mro__ if base not in _MODULE_BASES]
    return any(origins.origin_of(base) is origins.Origin.LIBRARY for base in own)


def _is_held_by_identity(value: Any) -> bool:
    cls = type(value)
    if cls is types.FunctionType:
        return origins.origin_of(value) is not origins.Origin.USER
    if containers.is_container(value) or cls in (functools.partial, types.SimpleNamespace):
        return False
    is_native = not cls.__dictoffset__ and origins.lookup(cls, "__slots__") is None
    return is_native or _has_library_state(cls)


def _scalar(node: Node) -> Any:
    """A constant until it is seen to change. Labels and arguments get longer to settle."""
    trace, value = current(), node.example
    if node.is_argument and isinstance(value, np.generic):
        return _argument_array(node)
    guard_type(node)
    enough = 5 if node.is_argument or type(value) in (str, bytes) else 2
    if not trace.memory.exact and trace.memory.history.varies(node.key, repr(value), enough):
        trace.is_approximate = True
        return HostValue(node)
    pin(node)
    return value


def _argument_array(node: Node) -> Any:
    guard_type(node)
    converted = current().paths.call(to_eager, node, None, label=node.label)
    converted.is_argument, converted.spec = True, node.spec
    return lift(converted)


def _structure(node: Node) -> Any:
    paths, value = current().paths, node.example
    guard_type(node)
    if type(value) is slice:
        return slice(*(lift_attribute(node, name) for name in ("start", "stop", "step")))
    if type(value) is tracking.TupleWrapper:
        return lift(paths.call(tracking.proxy_storage, node, label=node.label))
    items = list(tuple.__iter__(value))
    if type(value) is tuple and pin_table(node, items):
        return value
    if (
        type(value) is tuple
        and not node.is_argument
        and (run := old_runs.lift_if_varying(node, items))
    ):
        return stands_for((run,), node)
    paths.guard("len({0}) == {1}", node, len(items), label=f"the length of {node.label}")
    if type(value) is tuple and not node.is_argument and _are_switches(items):
        paths.guard("all(map({1}, {0}, {2}))", node, operator.is_, value, label=node.label)
        return stands_for(value, node)
    template = "{0}[{1}]" if type(value) is tuple else "tuple.__getitem__({0}, {1})"
    lifted = [
        lift_child(paths.node(template, node, i, example=item, label=f"{node.label}[{i}]"), node, i)
        for i, item in enumerate(items)
    ]
    if all(a is b for a, b in zip(items, lifted, strict=True)):
        return stands_for(value, node) if items else value
    return stands_for(tuple.__new__(type(value), lifted), node)


def _are_switches(items: list[Any]) -> bool:
    """As the defaults of a long signature are. One guard serves for all of them."""
    return len(items) >= _FEWEST_SWITCHES and all(v is None or type(v) is bool for v in items)


def pin_table(node: Node, items: list[Any]) -> bool:
    """Guards a long sequence of constants in one step, unless it has been seen to change."""
    trace = current()
    if len(items) <= _BULK or not all(type(item) in PLAIN for item in items):
        return False
    if trace.memory.history.varies(("table", node.key), hash(tuple(items)), 3):
        return False
    label = f"the items of {node.label}"
    trace.paths.guard("{0}({1}, {2})", _holds, node, items, label=label, on_quantity=True)
    return True


def _holds(sequence: Any, items: list[Any]) -> bool:
    return all(map(same_value, sequence, items)) and len(sequence) == len(items)


def lift_attribute(node: Node, name: str) -> Any:
    """Lifts an attribute that C code keeps, and that is therefore no slot."""
    return lift(current().paths.call(getattr, node, name, label=f"{node.label}.{name}"))


def _method(node: Node) -> Any:
    value = node.example
    guard_type(node)
    if type(value) is types.MethodType:
        return types.MethodType(lift_attribute(node, "__func__"), lift_attribute(node, "__self__"))
    if value.__self__ is None or isinstance(value.__self__, types.ModuleType):
        current().paths.guard("{0} is {1}", node, value, label=node.label)
        return value
    lift_attribute(node, "__name__")
    owner = lift_attribute(node, "__self__")
    return value if owner is value.__self__ else ops.get_attribute(owner, value.__name__)


def is_data(value: Any) -> bool:
    """Whether no library would look for `value` among an object's variables and layers."""
    return not parts.holds_trackables(value) and not tensors.is_array(value)
