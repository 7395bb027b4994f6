"""Reading and writing slots. The first read of an old value guards it, or makes it an input."""

from __future__ import annotations

import enum
import functools
import threading
import types
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs, tensors, tracking
from inscope._compat.execution import to_eager
from inscope._context import MISSING, PLAIN, Node, current, refuse
from inscope._state import containers, origins
from inscope._state.slots import Cell, Content, Item, Member, Slot
from inscope._tracing import arrays, old_runs, tensor_inputs
from inscope._values import parts
from inscope._values.standins import Host, pin, same_value

_SCALARS = (int, float, complex, str, bytes)
_BY_VALUE = (range, frozenset, tf.TensorShape, tf.TypeSpec, np.dtype)
_UNMARKED_IS_NEW = (*containers.BASES, types.CellType)
_MODULE_BASES = {*tf.Module.__mro__}
_BULK = 32
"""A constant table longer than this is guarded whole."""


def owner_node(owner: Any) -> Node | None:
    """How the entry reaches `owner`; None if the trace made it."""
    trace = current()
    node: Node | None = trace.paths.find(owner)
    if node is not None or trace.journal.birth(owner):
        return node
    return None if issubclass(type(owner), _UNMARKED_IS_NEW) else trace.paths.fixed(owner)


def read(slot: Slot, key: Any = MISSING) -> Any:
    """What the program sees in a slot. `key` is a node that stands for the slot's own key."""
    trace, raw = current(), slot.get()
    owner = owner_node(slot.owner)
    if owner is None or trace.journal.is_written(slot) or trace.library.has_changed(slot, raw):
        return raw
    node = node_for(slot, key)
    if node.example is not raw:
        return raw  # Set-up code has changed it since, so this trace is used only once.
    if node.lifted is None:
        trace.read_sites[slot.identity] = (node, trace.site())
    return lift_child(node, owner, slot.key)


def node_for(slot: Slot, key: Any = MISSING) -> Node:
    paths, owner, raw = current().paths, owner_node(slot.owner), slot.get()
    assert owner is not None
    label, key = slot.label(owner.label), slot.key if key is MISSING else key
    if raw is MISSING and type(slot) in (Cell, Member):
        return paths.call(_raw, type(slot), owner, key, label=label)  # type: ignore[no-any-return]
    return paths.node(slot.load, owner, key, example=raw, label=label)  # type: ignore[no-any-return]


def read_module(module: types.ModuleType, name: str) -> Any:
    return read(Item(attributes_of(module), name))


def pin_lifted(value: Any) -> None:
    """Ties the trace to the old value behind a stand-in, which some code has read raw."""
    trace = current()
    if type(value) is Host:
        value.concrete()
    elif id(value) in trace.stand_ins:
        node = trace.stand_ins[id(value)][1]
        trace.paths.guard("{0} is {1}", node, node.example, label=f"the identity of {node.label}")


def _raw(kind: type[Slot], owner: Any, key: Any) -> Any:
    return kind(owner, key).get()


def write(slot: Slot, value: Any) -> None:
    prepare_write(slot)
    current().journal.write(slot, value)


def prepare_write(slot: Slot) -> None:
    trace, owner = current(), slot.owner
    if id(owner) in trace.copies:
        refuse("aliasing", "This changes an item that is held in a list of run-time length.")
    trace.write_counts[id(owner)] += 1
    graph = graphs.default_graph()
    if graph is not trace.journal.region.graph and trace.journal.birth_graph(owner) is not graph:
        refuse("foreign-graph", f"`{label_of(slot)}` is written in a graph that a library runs.")
    if owner_node(owner) is not None and slot.identity not in trace.write_sites:
        trace.write_sites[slot.identity] = label_of(slot), trace.site()


def label_of(slot: Slot) -> str:
    node = current().paths.find(slot.owner)
    unnamed = f"a {type(slot.owner).__name__}" if type(slot) is Content else "..."
    return slot.label(node.label if node else unnamed)


def attributes_of(owner: Any) -> dict[str, Any]:
    """An object's `__dict__`, which is the owner of its attribute slots."""
    trace = current()
    base: Any = threading.local if isinstance(owner, threading.local) else object
    namespace: dict[str, Any] = base.__getattribute__(owner, "__dict__")
    if trace.paths.find(namespace) is not None:
        return namespace
    if type(owner) is types.ModuleType:
        return globals_of(namespace, f"{owner.__name__}.")
    node = owner_node(owner)
    if node is None:
        trace.journal.inherit_birth(namespace, owner)
        if id(owner) in trace.copies:
            trace.copies.add(id(namespace))
    elif not trace.library.is_replica_local(owner):
        plain = origins.lookup(type(owner), "__getattribute__") is base.__getattribute__
        template = "{0}.__dict__" if plain else "{1}.__getattribute__({0}, '__dict__')"
        found = trace.paths.node(template, node, base, example=namespace, label=f"{node.label}.")
        trace.paths.register(namespace, found)
    return namespace


def globals_of(namespace: dict[str, Any], label: str = "") -> dict[str, Any]:
    paths = current().paths
    if paths.find(namespace) is None:
        paths.register(namespace, paths.node("{0}", namespace, example=namespace, label=label))
    return namespace


def storage_of(container: Any) -> Any:
    """The plain container that operations on `container` work on."""
    trace = current()
    container = trace.lent.get(id(container), (None, container))[1]
    wrapper = containers.WRAPPERS.get(type(container))
    if wrapper is None:
        return container
    storage = wrapper.storage(container)
    if id(storage) not in trace.wrappers:
        trace.wrappers[id(storage)] = container
        node = trace.paths.find(container)
        if node is not None and storage is not container:
            inner = trace.paths.call(wrapper.storage, node, label=node.label)
            inner.is_argument = node.is_argument
            trace.paths.register(storage, inner)
    return storage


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
        node.lifted = (_lift(node),)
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
    if cls is np.ndarray:
        return _argument_array(node) if node.is_argument else arrays.box(node)
    if (lifted := tensor_inputs.lift(node)) is not None:
        return stands_for(lifted, node)
    if cls in PLAIN or issubclass(cls, _BY_VALUE):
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
        return Host(node)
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
    template = "{0}[{1}]" if type(value) is tuple else "tuple.__getitem__({0}, {1})"
    lifted = [
        lift_child(paths.node(template, node, i, example=item, label=f"{node.label}[{i}]"), node, i)
        for i, item in enumerate(items)
    ]
    if all(a is b for a, b in zip(items, lifted, strict=True)):
        return stands_for(value, node) if items else value
    return stands_for(tuple.__new__(type(value), lifted), node)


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
    return value if owner is value.__self__ else current().operators.getattr(owner, value.__name__)


def read_name(name: Any) -> Any:
    """Reads the cell, global or builtin that a name thunk refers to."""
    slot = slot_of_name(name)
    is_users = origins.origin_of(name) is origins.Origin.USER
    value = read(slot) if is_users or type(slot) is Cell else slot.get()
    if value is MISSING and type(slot) is Item:
        return name.__builtins__.get(slot.key, MISSING)
    return value


def slot_of_name(name: Any) -> Slot:
    # A function that names the global `super` has a closure too.
    if not name.__code__.co_names:
        return Cell(name.__closure__[0], name=name.__code__.co_freevars[0])
    return Item(globals_of(name.__globals__), name.__code__.co_names[0])


def is_data(value: Any) -> bool:
    """Whether no library would look for `value` among an object's variables and layers."""
    return not parts.holds_trackables(value) and not tensors.is_array(value)
