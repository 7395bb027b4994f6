"""Dicts: each key is a slot, and the keys in their order are guarded only when they are listed."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, PLAIN, current
from inscope._state import containers
from inscope._state.journal import keys_of
from inscope._state.slots import Item
from inscope._tracing.containers import changing_keys, key_order, list_methods, new_keys, views
from inscope._tracing.core import ops, refusals
from inscope._tracing.reads import access, lifting
from inscope._tracing.regions import branches, carrying
from inscope._values import choices, scalars
from inscope._values.standins import Choice, Dynamic, HostValue, is_stand_in


def is_mapping(value: Any) -> bool:
    return issubclass(type(containers.storage_of(value)), dict)


def as_key(key: Any) -> Any:
    """A key that Python can hash now, and that will be the same key on a later call."""
    key = choices.narrow(key)
    if is_stand_in(key):
        if type(key) is not HostValue:
            key.refuse_read("A value that depends on a tensor is used as a key.")
        return key.concrete()
    if type(key) is tuple:
        return tuple(map(as_key, key))
    if type(key) not in PLAIN:
        if type(key).__hash__ is None:
            raise TypeError(f"unhashable type: {type(key).__name__!r}")
        current().paths.pin_identity(key)
    return key


def find(mapping: Any, key: Any) -> Any:
    """The value under `key`: MISSING if there is none, or a choice if that is not known yet."""
    mapping, key = access.storage_of(mapping), choices.narrow(key)
    if not changing_keys.is_host_key(key):
        changing_keys.settle(mapping)
    elif found := changing_keys.waiting_value(mapping, key):
        return choices.narrow(found[0])
    if type(key) is Choice:
        return Choice(key.tag, {i: find(mapping, option) for i, option in key.options.items()})
    if type(key) is Dynamic:
        return _find_at_run_time(mapping, key)
    if type(key) is HostValue and changing_keys.is_untouched(mapping):
        return access.read(Item(mapping, key.example), key.node)
    slot = Item(mapping, as_key(key))
    if new_keys.is_of_this_call(slot.key):
        new_keys.guard_absent(mapping, slot.key)
        return choices.narrow(slot.get())
    return choices.narrow(access.read(slot))


def peek(mapping: Any, key: Any) -> Any:
    """The value under a key, for our own use, which is no read by the program."""
    return choices.narrow(carrying.value_of(Item(mapping, key)))


def _find_at_run_time(mapping: Any, key: Dynamic) -> Any:
    listed = [k for k in keys(mapping) if scalars.type_of(k)]
    matches = [scalars.exact_tensor(ops.binary("eq", key, k), bool) for k in listed]
    tag = tf.argmax(tf.cast(tf.stack([*matches, True]), tf.int32), output_type=tf.int32)
    return Choice(tag, dict(enumerate([*(find(mapping, k) for k in listed), MISSING])))


def contains(mapping: Any, key: Any) -> Any:
    return is_present(find(mapping, key))


def is_present(value: Any) -> Any:
    if type(value) is Choice:
        return choices.where(value, lambda option: option is not MISSING)
    return value is not MISSING


def get(mapping: Any, key: Any) -> Any:
    is_default = isinstance(containers.storage_of(mapping), collections.defaultdict)
    if is_default and (factory := ops.get_attribute(mapping, "default_factory")) is not None:
        missing = ops.negate(contains(mapping, key))
        branches.choose(missing, lambda: store(mapping, key, ops.call(factory)), lambda: None)

    def on_missing() -> Any:
        if handler := ops.special(mapping, "__missing__"):
            return ops.call(handler, key)
        raise KeyError(key.example if type(key) is HostValue else key)

    return branches.present(find(mapping, key), on_missing)


def store(mapping: Any, key: Any, value: Any) -> None:
    """Sets an item, or deletes it if `value` is MISSING."""
    mapping, key = access.storage_of(mapping), choices.narrow(key)
    if type(key) is Choice:
        key_order.note_picked_key(mapping, key)
        branches.split(key, lambda option: store(mapping, option, value))
        return
    if value is MISSING:
        branches.present(find(mapping, key), lambda: refusals.as_python({}.pop, as_key(key)))
    if changing_keys.postpone(mapping, key, value):
        return
    changing_keys.settle(mapping)
    slot = Item(mapping, as_key(key))
    if value is not MISSING:
        key_order.note_store(mapping, slot.key)
    access.write(slot, list_methods.admitted(mapping, slot.key, value))


def keys(mapping: Any) -> list[Any]:
    """Every key that may be present, in order."""
    trace, mapping = current(), access.storage_of(mapping)
    changing_keys.settle(mapping)
    node = trace.paths.find(mapping)
    if node is not None:
        written = [s for s in trace.journal.written() if s.owner is mapping]
        added = {s.key for s in written if trace.journal.original(s) is MISSING}
        original = trace.journal.original_keys(mapping)
        # As a tuple, so that the guard is found to be the same at each later read.
        before = tuple(key for key in original if key not in added)
        template = "tuple({0}) == {1}" if type(mapping) is dict else "tuple({2}({0})) == {1}"
        label = f"the keys of {node.label.rstrip('.')}"
        trace.paths.guard(template, node, before, keys_of, label=label, on_quantity=True)
    return keys_of(mapping)


def raw_values(mapping: Any) -> list[Any]:
    """What the slots hold, which reads and guards nothing."""
    storage = access.storage_of(mapping)
    return [Item(storage, key).get() for key in keys_of(storage)]


def snapshot(mapping: Any, values: bool = True) -> dict[Any, Any]:
    """A plain copy as the program sees it. A value is a choice if its key may be absent."""
    storage = access.storage_of(mapping)

    def value_of(key: Any) -> Any:
        return find(storage, key) if values else choices.narrow(Item(storage, key).get())

    copy = {key: value_of(key) for key in keys(storage)}
    return {key: value for key, value in copy.items() if value is not MISSING}


def certain(mapping: Any) -> dict[Any, Any]:
    """A plain copy, for code that cannot take a key that may be absent."""
    return {key: branches.present(value, raise_absent) for key, value in snapshot(mapping).items()}


def length(mapping: Any) -> Any:
    if type(mapping) in views.VIEWS:
        mapping = current().made(dict(views.contents_of(mapping)))
    storage, paths = access.storage_of(mapping), current().paths
    if changing_keys.is_untouched(storage):
        node = paths[storage]
        before = lifting.lift(paths.call(dict.__len__, node, label=f"len({node.label})"))
        change = changing_keys.change_in_size(storage)
        return ops.binary("add", before, change) if change else before
    total = 0
    for value in snapshot(storage, values=False).values():
        total = ops.binary("add", total, is_present(value))
    return total


def raise_absent() -> None:
    raise KeyError("a key that only a tensor loop or branch sets")


def copy(mapping: Any) -> Any:
    recipe, _ = containers.take_apart(containers.storage_of(mapping))  # type: ignore[misc]
    base = recipe.fixed[1]
    blank = recipe.make(*recipe.fixed) if base is not dict else {}
    for key, value in snapshot(mapping).items():
        Item(blank, key).set(value)
    key_order.copy(access.storage_of(mapping), current().made(blank))
    return blank


def _clear(mapping: Any) -> None:
    for key in keys(mapping):
        access.write(Item(access.storage_of(mapping), key), MISSING)


def _move_to_end(mapping: Any, key: Any, last: bool = True) -> None:
    get(mapping, key)
    for moved in [key] if last else [other for other in keys(mapping) if other != key]:
        value = get(mapping, moved)
        store(mapping, moved, MISSING)
        store(mapping, moved, value)


def _pop_item(mapping: Any, last: bool = True) -> Any:
    listed = list(certain(mapping).items())
    if not listed:
        raise KeyError("popitem(): dictionary is empty")
    key_order.require_as_listed(access.storage_of(mapping), [key for key, _ in listed])
    key, value = listed[-1 if last else 0]
    store(mapping, key, MISSING)
    return key, value


METHODS: dict[str, Callable[..., Any]] = {
    "__getitem__": get,
    "__setitem__": store,
    "__delitem__": lambda mapping, key: store(mapping, key, MISSING),
    "__contains__": contains,
    "__len__": length,
    "__iter__": lambda mapping: ops.iterate(views.view_of("keys", mapping)),
    "get": lambda mapping, key, default=None: branches.present(
        find(mapping, key), lambda: default, may_fail=False
    ),
    "keys": lambda mapping: views.view_of("keys", mapping),
    "values": lambda mapping: views.view_of("values", mapping),
    "items": lambda mapping: views.view_of("items", mapping),
    "copy": copy,
    "clear": _clear,
    "move_to_end": _move_to_end,
    "popitem": _pop_item,
}
