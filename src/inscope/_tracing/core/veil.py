"""Keeps the values of a trace from the program's other threads.

A trace writes into the program's real objects. While another thread may be reading them, what only
the trace can use is *withheld*: the tracer finds it here, and the object keeps its last real value.
Libraries read their attributes with no operator, so a `Screen` on the class shows them the same.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import sys
import sysconfig
import threading
import traceback
import types
from collections.abc import Hashable
from typing import Any, NamedTuple

from inscope._context import MISSING, PLAIN
from inscope._state import origins
from inscope._state.journal import Journal, real_keys_of
from inscope._state.slots import Content, Entries, Item, RealSlot, Screen, Slot, sequence_base
from inscope._tracing.core import sites
from inscope._values import parts

_STANDARD = sysconfig.get_path("stdlib")


def other_threads() -> list[types.FrameType]:
    """The innermost frame of each. This thread's would make a cycle that holds all its callers."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return list(frames.values())


def is_needed() -> bool:
    """Whether another thread runs the program's code, or is a worker that may be given some."""
    for top in other_threads():
        files = {frame.f_code.co_filename for frame, _ in traceback.walk_stack(top)}
        installed = set(filter(sites.is_installed, files))
        own = [name for name in files - installed if not name.startswith((_STANDARD, "<frozen"))]
        if own or not installed:
            return True
    return False


class _Withheld(NamedTuple):
    slot: RealSlot
    value: Any
    real: Any
    """What the object held. If it no longer does, a library has written the slot since."""


class Veil:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._covered: dict[Hashable, bool] = {}
        self._withheld: dict[Hashable, _Withheld] = {}
        self._orders: dict[int, dict[Any, None]] = {}
        """The keys of each covered dict, as the trace has them."""
        self.classes: dict[int, type] = {}
        """The class of each object, by the id of its `__dict__`."""
        self.screens = contextlib.ExitStack()

    def cover(self, slot: Slot, is_users_write: bool) -> None:
        """Precedes each write to an old object. The first decides for all."""
        cls = self.classes.get(id(slot.owner))
        is_covered = is_users_write and (
            not (cls and _is_read_by_library(cls, slot.key)) or self._screen(cls, slot.key)
        )
        is_covered = self._covered.setdefault(slot.identity, is_covered)
        if is_covered and type(slot) is Item and id(slot.owner) not in self._orders:
            self._orders[id(slot.owner)] = dict.fromkeys(real_keys_of(slot.owner))

    def _screen(self, cls: type, name: Any) -> bool:
        """Puts a screen on the class of a layer or the like, unless it has that attribute."""
        if not origins.packages_of(cls) & origins.KERAS_PACKAGES:
            return False
        found = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
        if not found:
            type.__setattr__(cls, name, Screen(name))
            self.screens.callback(type.__delattr__, cls, name)
        return all(type(member) is Screen for member in found)

    def get(self, slot: RealSlot) -> Any:
        withheld = self._withheld.get(slot.identity)
        if withheld is None or (type(slot) is not Content and slot.get_real() is not withheld.real):
            return slot.get_real()
        return withheld.value

    def set(self, slot: RealSlot, value: Any) -> None:
        if type(slot) is Item and (order := self._orders.get(id(slot.owner))) is not None:
            order.pop(slot.key, None) if value is MISSING else order.setdefault(slot.key)
        is_covered = self._covered.get(slot.identity)
        if is_covered and type(slot) is Content:
            value = _as_held(slot.owner, value)
        if is_covered and not self._is_harmless(value):
            real = None if type(slot) is Content else slot.get_real()
            self._withheld[slot.identity] = _Withheld(slot, value, real)
        elif self._withheld.pop(slot.identity, None) is None or not _holds(slot, value):
            slot.set_real(value)

    def keys(self, mapping: Any, real: list[Any]) -> list[Any]:
        order = self._orders.get(id(mapping))
        if order is None:
            return real
        return [key for key in {**order, **dict.fromkeys(real)} if self._has(mapping, key)]

    def _has(self, mapping: Any, key: Any) -> bool:
        return self.get(Item(mapping, key)) is not MISSING

    def lift(self, owner: object = None) -> None:
        """Precedes code with no operators: it sees all real values, and all of `owner`'s."""
        for identity, (slot, value, _) in list(self._withheld.items()):
            if slot.owner is owner or not parts.holds_graph_values(value):
                value = self.get(slot)
                del self._withheld[identity]
                slot.set_real(value)

    def _is_harmless(self, value: Any) -> bool:
        """A new container is not, since the trace fills it unseen. Layers are found by looking."""
        if type(value) in PLAIN or value is MISSING:
            return True
        if parts.holds_trackables(value) and not parts.holds_graph_values(value):
            return True
        if isinstance(value, tuple):
            return all(map(self._is_harmless, value))
        return not (parts.belongs_to_graph(value) or self._journal.birth(value))


def _as_held(container: Any, entries: Any) -> Entries:
    base = sequence_base(container)
    return Entries(base(entries, container.maxlen) if base is collections.deque else base(entries))


def _holds(slot: RealSlot, value: Any) -> bool:
    """Refilling a container would leave it empty for a moment."""
    return type(slot) is Content and list(map(id, slot.get_real())) == list(map(id, value))


def _is_read_by_library(cls: type, name: object) -> bool:
    bases = [base for base in cls.__mro__ if origins.origin_of(base) is origins.Origin.LIBRARY]
    return cls in bases or any(name in _names_in(base) for base in bases)


@functools.cache
def _names_in(cls: type) -> frozenset[str]:
    members = (getattr(m, "fget", m) if type(m) is property else m for m in vars(cls).values())
    codes = [member.__code__ for member in members if type(member) is types.FunctionType]
    for code in codes:
        codes += [inner for inner in code.co_consts if type(inner) is types.CodeType]
    texts = (c for code in codes for c in (*code.co_names, *code.co_consts) if type(c) is str)
    return frozenset(texts)
