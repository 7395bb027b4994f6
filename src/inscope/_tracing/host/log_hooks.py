"""The user's filters, handlers and formatters, which run when a logging call is replayed.

By then the call's state has been written back. So what they can reach is set, for the length of
the replay, to what it was when the program logged.
"""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from inscope._context import PLAIN, TraceLocal, current
from inscope._state import containers, origins
from inscope._state.slots import Content, Item, Slot
from inscope._tracing.containers import copies
from inscope._tracing.libraries import callbacks
from inscope._tracing.reads import lifting
from inscope._values import parts
from inscope._values.standins import HostValue

_METHODS = ("filter", "handle", "emit", "format", "formatMessage", "process")


class _Place:
    """A slot, in a form that passes through a graph as a constant."""

    __slots__ = ("slot",)

    def __init__(self, slot: Slot) -> None:
        self.slot = slot


_places: TraceLocal[dict[Hashable, tuple[_Place, HostValue]]] = TraceLocal(dict)
"""By a slot's identity, its place and what it held before the call."""


def hooks_of(logger: logging.Logger) -> list[Any]:
    """All that a record from `logger` passes through."""
    hooks: list[Any] = [*logger.filters]
    each: logging.Logger | None = logger
    while each is not None:
        for handler in each.handlers:
            hooks += (handler, handler.formatter, *handler.filters)
        each = each.parent if each.propagate else None
    return hooks


def _users_hooks(logger: logging.Logger) -> list[Any]:
    return [hook for hook in hooks_of(logger) if _is_users(hook)]


def _is_users(hook: Any) -> bool:
    return origins.origin_of(getattr(hook, "__func__", hook)) is origins.Origin.USER


def state_seen_by(logger: logging.Logger, receiver: Any) -> tuple[tuple[_Place, Any], ...]:
    """The values now of the slots that the logger's hooks may read, or an adapter before them."""
    trace, hooks = current(), _users_hooks(logger)
    trace.paths.guard("{0}({1}) == {2}", _users_hooks, logger, hooks, label="a logger's hooks")
    if isinstance(receiver, logging.LoggerAdapter):
        trace.paths.pin_identity(receiver)
        hooks = [*hooks, receiver.extra, *filter(_is_users, [receiver])]
    reach = callbacks.ReachableSlots(trace.site(), names=set(_METHODS))
    reach.visit(tuple(hooks))
    _note_item_stores(reach)
    settable = [slot for slot in reach.read.values() if _can_be_set(slot, reach)]
    for slot in settable:
        del reach.read[slot.identity]
    callbacks.keep_apart_from_body(reach)
    return tuple(map(_value_now, settable))


def _note_item_stores(reach: callbacks.ReachableSlots) -> None:
    """`record.step = ...` leaves `state["step"]` alone, and `state[key] = ...` may change any."""
    held = filter(containers.is_container, reach.seen.values())
    dicts = {id(containers.storage_of(each)) for each in held}
    items = {
        key for key, slot in reach.read.items() if type(slot) is Item and id(slot.owner) in dicts
    }
    reach.written = reach.written | items if "[]" in reach.stored else reach.written - items


def _can_be_set(slot: Slot, reach: callbacks.ReachableSlots) -> bool:
    if type(slot) is Content or slot.identity in reach.written:
        return False
    before = current().journal.original(slot)
    return type(before) in PLAIN or parts.is_tensor(before)


def _value_now(slot: Slot) -> tuple[_Place, Any]:
    trace = current()
    if slot.identity not in _places.get():
        original, label = trace.journal.original(slot), "what a log hook reads"
        node = trace.paths.node("{0}()", slot.get, example=original, label=label)
        lifting.guard_type(node)
        _places.get()[slot.identity] = _Place(slot), HostValue(node)
    place, before = _places.get()[slot.identity]
    if not trace.journal.is_written(slot):
        return place, before
    trace.paths.pin_identity(slot.owner)
    return place, copies.frozen(slot.get())


@contextlib.contextmanager
def restored(state: Sequence[tuple[_Place, Any]]) -> Iterator[None]:
    changed = [(p.slot, p.slot.get(), value) for p, value in state if p.slot.get() is not value]
    for slot, _, value in changed:
        slot.set(value)
    try:
        yield
    finally:
        for slot, latest, _ in changed:
            slot.set(latest)
