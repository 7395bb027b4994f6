"""Changing lists, deques and sets."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, current, refuse
from inscope._state import containers
from inscope._state.slots import Content, sequence_base
from inscope._tracing.containers import changing_keys, indexing, mappings, sequences, set_members
from inscope._tracing.core import ops, prelude, refusals, unwatched
from inscope._tracing.reads import access, lifting, old_items
from inscope._tracing.regions import branches
from inscope._values import copying, lattice, parts
from inscope._values.lattice import Describer, join
from inscope._values.runs import ItemRun, has_markers
from inscope._values.standins import Choice, Dynamic


def replace(container: Any, listed: Sequence[Any]) -> None:
    container = access.storage_of(container)
    changing_keys.settle(container)
    for flag in set_members.flags_of(container).values():
        if listed:
            refuse("cannot-carry", "This changes a set whose members a tensor decides.")
        flag.put(False)
    if not listed and _is_empty(container):
        return
    old_items.OldItems.of(container)
    access.write(Content(container), sequences.fitted(container, listed))


def _is_empty(container: Any) -> bool:
    """Emptying what is empty is no write, and so is not carried through a loop."""
    if Content(container).get():
        return False
    if (old := old_items.OldItems.of(container)) and sequences.is_untouched(container):
        old.guard_empty()
    return True


def admitted(container: Any, key: Any, value: Any) -> Any:
    """`value` as a library's tracking container would store it."""
    wrapper = access.wrappers.get().get(id(container), container)
    kind = containers.WRAPPERS.get(type(wrapper))
    if kind is None or not (containers.is_container(value) or parts.holds_trackables(value)):
        return value
    if lifting.is_data(value) or parts.holds_graph_values(value):
        return current().library.wrap_for(wrapper, None, value) if kind.resync else value
    return ops.absorb(ops.run_unrewritten(kind.admit, wrapper, key, value))


def append(container: Any, value: Any) -> None:
    if type(container) is list and id(container) not in access.wrappers.get():
        unwatched.call(_add, container, [value])  # A plain list does not look at its items.
    else:
        _add(container, [value])


def extend(container: Any, iterable: Any) -> None:
    _add(container, sequences.open_entries(ops.entries_of(iterable)))


def _add(container: Any, listed: Sequence[Any]) -> None:
    trace, container = current(), access.storage_of(container)
    if not listed:
        return
    base, slot = sequence_base(container), Content(container)
    listed = [admitted(container, len(container) + i, value) for i, value in enumerate(listed)]
    old = old_items.OldItems.of(container)
    if base is list and (old is None or (trace.journal.is_written(slot) and not trace.veil)):
        access.prepare_write(slot)
        trace.journal.touch(slot)
        base.extend(container, listed)
    elif old is None or lifting.is_data([*old.items[-1:], *listed]):
        replace(container, [*sequences.entries(container), *listed])
    else:
        # Libraries look through such a list for layers and variables, so it holds no marker.
        replace(container, [*sequences.opened(container), *listed])


def insert(container: Any, index: Any, value: Any) -> None:
    listed, index = sequences.opened(container), indexing.as_index(index)
    value = admitted(container, index, value)
    if type(index) is int and index == 0:
        replace(container, [value, *listed])
    else:
        before, after = (indexing.sliced(listed, s) for s in (slice(index), slice(index, None)))
        replace(container, [*before, value, *after])


def pop(container: Any, index: Any = -1) -> Any:
    listed, index = sequences.opened(container), indexing.as_index(index)
    index = index if type(index) is Dynamic else operator.index(index)
    if not listed:
        raise IndexError(f"pop from empty {sequence_base(container).__name__}")
    at_an_end = type(index) is int and index in (0, -1)
    if type(index) is int and not has_markers([listed[index]] if at_an_end else listed):
        value = refusals.as_python(listed.pop, index)
    else:
        run = lattice.as_run(listed)
        place = indexing.position(index, run.count)
        value = _thawed(run, place)
        if at_an_end and run.backward == (index == 0):
            with tf.control_dependencies([place]):
                listed = [run.popped()]
        else:
            cuts = slice(Dynamic(place, int)), slice(Dynamic(place + 1, int), None)
            listed = [entry for cut in cuts for entry in indexing.sliced([run], cut)]
    replace(container, listed)
    return value


def _thawed(run: ItemRun, place: Any) -> Any:
    """An item that is leaving its list, and so may be changed unless it is older than the call."""
    frozen = set(copying.frozen.get())
    value = run.get(place)
    copying.frozen.set(frozen | copying.identities.get().keys())
    return value


def store(container: Any, key: Any, value: Any) -> None:
    """Sets an item or a slice, or deletes it if `value` is MISSING."""
    if type(key) is slice:
        _store_slice(container, key, [] if value is MISSING else ops.entries_of(value))
    elif value is MISSING:
        pop(container, key)
    elif not changing_keys.postpone(access.storage_of(container), key, value):
        _store_item(container, indexing.as_index(key), admitted(container, key, value))


def _store_item(container: Any, index: Any, value: Any) -> None:
    listed = sequences.opened(container)
    if type(index) is not Dynamic:
        index = refusals.as_python(operator.index, index)
        if not has_markers(listed[: index + 1] if index >= 0 else listed[index:]):
            refusals.as_python(operator.setitem, listed, index, value)
            replace(container, listed)
            return
    if has_markers(listed):
        run = lattice.as_run(listed)
        place = indexing.position(index, run.count)
        if (
            join(run.item, Describer(current().journal.region.serial, loose=True)(value))
            == run.item
        ):
            replace(container, [run.with_item(place, value)])
            return
        before = indexing.sliced([run], slice(Dynamic(place, int)))
        after = indexing.sliced([run], slice(Dynamic(place + 1, int), None))
        replace(container, [*before, value, *after])
        return
    place = indexing.position(index, len(listed))
    tags = [tf.cast(tf.equal(place, i), tf.int32) for i in range(len(listed))]
    choices = [Choice(tag, {0: old, 1: value}) for tag, old in zip(tags, listed, strict=True)]
    replace(container, [branches.merged(choice, copy_objects=False) for choice in choices])


def _store_slice(container: Any, key: slice, new: Sequence[Any]) -> None:
    new = sequences.open_entries(new)
    if key.start is None and key.stop is None and key.step is None:
        replace(container, new)
        return
    listed = sequences.opened(container)
    if key.step is not None or not has_markers(listed):
        listed = sequences.items(container)
        if new:
            listed[key] = new
        else:
            del listed[key]
        replace(container, listed)
    elif key.start is None or key.stop is None:
        before = [] if key.start is None else indexing.sliced(listed, slice(key.start))
        after = [] if key.stop is None else indexing.sliced(listed, slice(key.stop, None))
        replace(container, [*before, *new, *after])
    else:
        refuse("run-time-list", "The middle of the list is replaced.")


def on_a_copy(method: Callable[..., Any]) -> Callable[..., Any]:
    """Runs C code that reads or changes a whole container on a copy, and stores any change."""

    def call(container: Any, /, *args: Any, **kwargs: Any) -> Any:
        storage = access.storage_of(container)
        before, base = sequences.items(storage), sequence_base(storage)
        copy = base(before, storage.maxlen) if base is collections.deque else base(before)
        if "key" in kwargs and kwargs["key"] is not None:
            kwargs["key"] = ops.callee(kwargs["key"])
        if base is set:
            args = tuple(_for_set(method, arg) for arg in args)
        result = ops.run_unrewritten(method, copy, *args, **kwargs)
        changed = len(copy) != len(before) or any(map(operator.is_not, copy, before))
        if copy != set(before) if base is set else changed:
            replace(storage, list(copy))
        return container if result is copy else ops.absorb(result)

    return call


def _for_set(method: Callable[..., Any], argument: Any) -> Any:
    if method.__name__ in ("add", "discard", "remove", "__contains__"):
        return mappings.as_key(argument)
    return {mappings.as_key(item) for item in ops.iterate(argument)}


def _copy(container: Any) -> Any:
    return sequences.new_list(sequences.entries(container))


def _reverse(container: Any) -> None:
    replace(container, sequences.reverse(sequences.opened(container)))


def _append_left(container: Any, value: Any) -> None:
    listed = [value, *sequences.opened(container)]
    replace(container, indexing.sliced(listed, slice(container.maxlen)))


def _initialize(container: Any, iterable: Any = (), maxlen: Any = None) -> None:
    if maxlen is not None:
        collections.deque.__init__(container, (), operator.index(maxlen))
    replace(container, sequences.open_entries(ops.entries_of(iterable)))


METHODS: dict[str, Callable[..., Any]] = {
    "__init__": _initialize,
    "append": append,
    "extend": extend,
    "insert": insert,
    "pop": pop,
    "popleft": functools.partial(pop, index=0),
    "appendleft": _append_left,
    "clear": lambda container: replace(container, []),
    "reverse": _reverse,
    "__setitem__": store,
    "__delitem__": lambda container, key: store(container, key, MISSING),
    "__getitem__": lambda container, key: indexing.get(container, key),
    "__len__": lambda container: sequences.length(container),
    "__iter__": lambda container: current().made(sequences.over_sequence(container)),
}


_OF_SET = ("add", "discard", "remove", "update")


def _change_set(descriptor: Any, members: Any, *args: Any) -> None:
    name = descriptor.__name__
    if not set_members.needs_flags(members):
        on_a_copy(descriptor)(members, *args)
    elif name in ("remove", "update"):
        ops.call(prelude.set_remove if name == "remove" else prelude.set_update, members, *args)
    else:
        set_members.put(members, args[0], name == "add")


def method(descriptor: Any) -> Callable[..., Any]:
    """What stands in for a method of `list`, `deque` or `set`."""
    name, base = descriptor.__name__, descriptor.__objclass__
    if base is list and name == "copy":
        return _copy
    if base is set and name in _OF_SET:
        return functools.partial(_change_set, descriptor)
    if name in METHODS and (base is not set or name == "clear"):
        return METHODS[name]
    return on_a_copy(descriptor)
