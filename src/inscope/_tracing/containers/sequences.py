"""Reading lists, tuples and deques, whose entries may be markers for many items."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from inscope._compat import tracking
from inscope._context import current, refuse, thread
from inscope._state import containers
from inscope._state.slots import Content, Entries
from inscope._tracing.containers import changing_keys, indexing, set_members
from inscope._tracing.core import ops, retries
from inscope._tracing.reads import access, lifting, old_items
from inscope._values.runs import ItemRun, Prefix, has_markers, is_marker
from inscope._values.standins import Dynamic

_MOST_CHANGES = 500
COUNT_UNKNOWN = "Each item is needed here, and their number is not known yet."


def is_sequence(value: Any) -> bool:
    cls = type(containers.storage_of(value))
    return issubclass(cls, (list, tuple, collections.deque)) or cls is tracking.TupleWrapper


def entries(container: Any) -> Sequence[Any]:
    """The entries, with old items still behind their marker."""
    if type(container) is list and current().is_own_list(container):
        return Entries(container)
    if type(container) is tracking.TupleWrapper:
        container = tracking.proxy_storage(container)
    if issubclass(type(container), tuple):
        return tuple(tuple.__iter__(container))
    container = access.storage_of(container)
    stored = stored_entries(container)
    return stored if type(container) is list else set_members.with_flags(container, stored)


def stored_entries(container: Any) -> Sequence[Any]:
    changing_keys.settle(container)
    old = old_items.OldItems.of(container)
    if old is None or current().journal.is_written(Content(container)):
        return Content(container).get()
    return Content(container).get() if current().library.has_grown(old) else (old.marker,)


def opened(container: Any) -> list[Any]:
    """The entries, with old items read. What remains are items and runs."""
    found = list(entries(container))
    if has_markers(found):
        found = open_entries(found)
    limit = getattr(container, "maxlen", None) if isinstance(container, collections.deque) else None
    if limit is None:
        return found
    if has_markers(found):
        return indexing.sliced(found, slice(-limit, None))
    return found[max(len(found) - limit, 0) :]


def fitted(container: Any, listed: Sequence[Any]) -> Sequence[Any]:
    """Entries to store. A full deque would push an item out for a marker, even an empty one."""
    if len(listed) > (getattr(container, "maxlen", None) or len(listed)) and has_markers(listed):
        listed = open_entries(listed)
        if has_markers(listed):
            return indexing.sliced(listed, slice(-container.maxlen, None))
    return listed


def open_entries(listed: Sequence[Any]) -> list[Any]:
    if not has_markers(listed := list(listed)):
        return listed
    nested = (e.source.open(e.kept) if type(e) is Prefix else (e,) for e in listed)
    return [entry for group in nested for entry in group]


def items(container: Any) -> list[Any]:
    """The items of a sequence whose length must be known now."""
    found: list[Any] = []
    for entry in opened(container):
        if type(entry) is not ItemRun:
            found.append(entry)
        elif entry.static_count is not None:
            found += [entry.get(index) for index in range(entry.static_count)]
        else:
            retries.drive_or_refuse("run-time-list", COUNT_UNKNOWN)
    return found


def unread_items(container: Any) -> tuple[old_items.OldItems, Sequence[Any]] | None:
    """The old items and the new ones, if the old are unread and the new are plain items."""
    found = entries(container)
    if not found or type(found[0]) is not Prefix or found[0].kept is not None:
        return None
    is_bounded = isinstance(container, collections.deque) and container.maxlen is not None
    if has_markers(found[1:]) or found[0].source.entries is not None or is_bounded:
        return None
    return found[0].source, found[1:]


def is_untouched(container: Any) -> bool:
    found = stored_entries(container)
    return len(found) == 1 and type(found[0]) is Prefix and found[0].kept is None


def sample_of(storage: Any) -> list[Any]:
    """The first few items of any container, raw."""
    return list(itertools.islice(dict.values(storage) if isinstance(storage, dict) else storage, 8))


def length(container: Any) -> Any:
    found = entries(container)
    if isinstance(container, collections.deque) and container.maxlen is not None:
        found = opened(container)
    return count_of(found)


def count_of(listed: Sequence[Any]) -> Any:
    total: Any = sum(not is_marker(entry) for entry in listed)
    for entry in filter(is_marker, listed):
        if type(entry) is ItemRun:
            known = entry.static_count
            count = Dynamic(entry.count, int) if known is None else known
        elif entry.kept is None:
            count = entry.source.length()
        else:
            count = ops.binary("mul", Dynamic(entry.kept, bool), entry.source.length())
        total = count if type(total) is int and not total else ops.binary("add", total, count)
    return total


def truth(container: Any) -> Any:
    found = entries(container)
    if not all(map(is_marker, found)):
        return True
    if unread := unread_items(container):
        return unread[0].has_at_least(1)
    return ops.truth(count_of(found))


def like(container: Any, listed: Sequence[Any]) -> Any:
    if issubclass(type(container), tuple) or type(container) is tracking.TupleWrapper:
        return tuple(open_entries(listed))
    return new_list(listed)


def new_list(listed: Sequence[Any]) -> list[Any]:
    """A new list. Old items stay unread only at its front, and only if they are plain data."""
    listed = list(listed)
    first = listed[0] if listed else None
    stays = type(first) is Prefix and lifting.is_data(first.source.items[-1:])
    kept = listed[:1] if stays else []
    return current().made([*kept, *open_entries(listed[len(kept) :])])


def reverse(listed: Sequence[Any]) -> list[Any]:
    return [entry.reversed() if type(entry) is ItemRun else entry for entry in reversed(listed)]


def watch(container: Any) -> Callable[[], None]:
    stamp = _stamp(container)

    def check() -> None:
        if _stamp(container) != stamp:
            refuse("run-time-list", "The list is changed while a loop runs over it.")

    return check


def _stamp(container: Any) -> int:
    return access.write_counts.get().get(id(containers.storage_of(container)), 0)


def over_sequence(container: Any) -> Iterator[Any]:
    """Follows changes to the container as it goes, as Python's own iterator does."""
    stamp, listed, index, changes = None, [], 0, 0
    storage = id(containers.storage_of(container))
    while True:
        if thread.trace is None:
            listed = list(container)
        elif stamp != access.write_counts.get().get(storage, 0):
            if stamp is not None and isinstance(container, (set, collections.deque)):
                raise RuntimeError(f"{type(container).__name__} changed during iteration")
            if (changes := changes + 1) > _MOST_CHANGES:
                refuse(
                    "unrolling", f"The list changes on more than {_MOST_CHANGES} trips of its loop."
                )
            stamp, listed = _stamp(container), items(container)
        if index >= len(listed):
            return
        yield listed[index]
        index += 1
