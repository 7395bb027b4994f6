"""Reading and writing slots, and finding the ones that an object or a name stands for."""

from __future__ import annotations

import collections
import threading
import types
from collections.abc import Hashable
from typing import Any

from inscope._compat import graphs
from inscope._context import MISSING, Node, TraceLocal, current, refuse
from inscope._state import containers, origins
from inscope._state.slots import Cell, Content, Item, Member, Slot
from inscope._tracing.core import sites
from inscope._tracing.reads import lifting
from inscope._values import copying
from inscope.errors import Site

_UNMARKED_IS_NEW = (*containers.BASES, types.CellType)
read_sites: TraceLocal[dict[Hashable, tuple[Node, Site | None]]] = TraceLocal(dict)
"""By a slot's identity, the node that reads it, and where the program first does."""
write_sites: TraceLocal[dict[Hashable, tuple[str, Site | None]]] = TraceLocal(dict)
"""By an old slot's identity, its label, and where the program first writes it."""
write_counts: TraceLocal[collections.Counter[int]] = TraceLocal(collections.Counter)
"""By the id of their owner."""
_named: TraceLocal[dict[Hashable, Node]] = TraceLocal(dict)
"""By the identity of a global or an attribute, its node, which is slow to find again."""
wrappers: TraceLocal[dict[int, Any]] = TraceLocal(dict)
"""The tracking wrapper around each plain container that has one."""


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
    is_named = key is MISSING and type(slot.key) is str
    node = _named.get().get(slot.identity) if is_named else None
    if node is not None and node.example is raw:
        return lifting.lift(node)
    node = node_for(slot, key)
    if node.example is not raw:
        trace.settles_for_one_call()  # Set-up code has changed it since.
        return raw
    if is_named:
        _named.get()[slot.identity] = node
    if node.lifted is None:
        read_sites.get()[slot.identity] = (node, trace.line())
    return lifting.lift_child(node, owner, slot.key)


def node_for(slot: Slot, key: Any = MISSING) -> Node:
    paths, owner, raw = current().paths, owner_node(slot.owner), slot.get()
    assert owner is not None
    label, key = slot.label(owner.label), slot.key if key is MISSING else key
    if raw is MISSING and type(slot) in (Cell, Member):
        return paths.call(_raw, type(slot), owner, key, label=label)
    return paths.node(slot.load, owner, key, example=raw, label=label)


def read_module(module: types.ModuleType, name: str) -> Any:
    return read(Item(attributes_of(module), name))


def note_read(container: Any, node: Node) -> None:
    identity = Content(container).identity
    if identity not in read_sites.get():
        read_sites.get()[identity] = (node, current().line())


def _raw(kind: type[Slot], owner: Any, key: Any) -> Any:
    return kind(owner, key).get()


def write(slot: Slot, value: Any) -> None:
    prepare_write(slot)
    current().journal.write(slot, value)


def prepare_write(slot: Slot) -> None:
    trace, owner = current(), slot.owner
    if id(owner) in copying.frozen.get():
        refuse("aliasing", "This changes an item that is held in a list of run-time length.")
    write_counts.get()[id(owner)] += 1
    graph = graphs.default_graph()
    if graph is not trace.journal.region.graph and trace.journal.birth_graph(owner) is not graph:
        refuse("foreign-graph", f"`{label_of(slot)}` is written in a graph that a library runs.")
    if owner_node(owner) is not None and slot.identity not in write_sites.get():
        write_sites.get()[slot.identity] = label_of(slot), trace.site()
        if trace.veil is not None:
            trace.veil.cover(slot, sites.is_in_users_code() or trace.library.is_traced(slot))


def label_of(slot: Slot) -> str:
    node = current().paths.find(slot.owner)
    unnamed = f"a {type(slot.owner).__name__}" if type(slot) is Content else "..."
    return slot.label(node.label if node else unnamed)


def attributes_of(owner: Any) -> dict[str, Any]:
    """An object's `__dict__`, which is the owner of its attribute slots."""
    trace = current()
    base: Any = threading.local if issubclass(type(owner), threading.local) else object
    namespace: dict[str, Any] = base.__getattribute__(owner, "__dict__")
    if trace.veil is not None:
        trace.veil.classes[id(namespace)] = type(owner)
    if trace.paths.find(namespace) is not None:
        return namespace
    if type(owner) is types.ModuleType:
        return globals_of(namespace, f"{owner.__name__}.")
    node = owner_node(owner)
    if node is None:
        trace.journal.inherit_birth(namespace, owner)
        if id(owner) in copying.frozen.get():
            copying.frozen.get().add(id(namespace))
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
    container = trace.original_of(container)
    wrapper = containers.WRAPPERS.get(type(container))
    if wrapper is None:
        return container
    storage = wrapper.storage(container)
    if id(storage) not in wrappers.get():
        wrappers.get()[id(storage)] = container
        node = trace.paths.find(container)
        if node is not None and storage is not container:
            inner = trace.paths.call(wrapper.storage, node, label=node.label)
            inner.is_argument = node.is_argument
            trace.paths.register(storage, inner)
    return storage
