"""A slot is an owner and a key. Each kind knows how to read and write it raw, now and in an entry.

In the templates, `{0}` is the owner, `{1}` the key and `{2}` the value.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable
from typing import Any

from inscope._context import MISSING, thread


class Entries(tuple[Any, ...]):
    """The whole content of a list, deque or set. An entry may be a marker for many items."""


class Slot:
    __slots__ = ("key", "owner")
    load = ""

    def __init__(self, owner: Any, key: Any = None) -> None:
        self.owner, self.key = owner, key

    @property
    def identity(self) -> tuple[type, int, Any]:
        return type(self), id(self.owner), self.key

    def get(self) -> Any:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def label(self, owner: str) -> str:
        return f"{owner}.{self.key}"


class RealSlot(Slot):
    """A place in one of Python's own objects, which other threads may be reading."""

    def get(self) -> Any:
        trace = thread.trace
        return self.get_real() if trace is None or trace.veil is None else trace.veil.get(self)

    def set(self, value: Any) -> None:
        trace = thread.trace
        if trace is None or trace.veil is None:
            self.set_real(value)
        else:
            trace.veil.set(self, value)

    def get_real(self) -> Any:
        raise NotImplementedError

    def set_real(self, value: Any) -> None:
        raise NotImplementedError


class Item(RealSlot):
    """A dict's item. Attributes and globals are items of their owner's `__dict__`."""

    load = "dict.get({0}, {1}, MISSING)"

    def get_real(self) -> Any:
        return dict.get(self.owner, self.key, MISSING)

    def set_real(self, value: Any) -> None:
        # An OrderedDict keeps its order beside the dict, so dict's own methods would corrupt it.
        ordered = isinstance(self.owner, collections.OrderedDict)
        base: Any = collections.OrderedDict if ordered else dict
        if value is not MISSING:
            base.__setitem__(self.owner, self.key, value)
        elif dict.__contains__(self.owner, self.key):
            base.__delitem__(self.owner, self.key)

    def label(self, owner: str) -> str:
        if owner.endswith(".") or not owner:
            return f"{owner}{self.key}"
        return f"{owner}[{self.key!r}]" if isinstance(self.key, (str, int)) else f"{owner}[...]"


class Cell(RealSlot):
    """A closure cell, which is also how a local that a loop or branch binds is kept."""

    __slots__ = ("name",)
    load = "{0}.cell_contents"

    def __init__(self, owner: Any, key: Any = None, name: str = "a local") -> None:
        super().__init__(owner)
        self.name = name

    def get_real(self) -> Any:
        try:
            return self.owner.cell_contents
        except ValueError:
            return MISSING

    def set_real(self, value: Any) -> None:
        if value is MISSING:
            del self.owner.cell_contents
        else:
            self.owner.cell_contents = value

    def label(self, owner: str) -> str:
        return self.name


class Member(RealSlot):
    """An attribute named in `__slots__`. The key is its descriptor."""

    load = "{1}.__get__({0})"

    def get_real(self) -> Any:
        try:
            return self.key.__get__(self.owner)
        except AttributeError:
            return MISSING

    def set_real(self, value: Any) -> None:
        if value is not MISSING:
            self.key.__set__(self.owner, value)
            return
        with contextlib.suppress(AttributeError):
            self.key.__delete__(self.owner)

    def label(self, owner: str) -> str:
        return f"{owner}.{self.key.__name__}"


class Screen:
    """A descriptor that makes an attribute go through its slot, even for code with no operators."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, owner: Any, cls: type | None = None) -> Any:
        value = MISSING if owner is None else Item(vars(owner), self._name).get()
        if value is MISSING:
            raise AttributeError(self._name)
        return value

    def __set__(self, owner: Any, value: Any) -> None:
        Item(vars(owner), self._name).set(value)

    def __delete__(self, owner: Any) -> None:
        self.__get__(owner)
        self.__set__(owner, MISSING)


class ClassAttribute(RealSlot):
    load = "{0}.__dict__.get({1}, MISSING)"

    def get_real(self) -> Any:
        found = vars(self.owner).get(self.key, MISSING)
        return MISSING if type(found) is Screen else found

    def set_real(self, value: Any) -> None:
        if value is not MISSING:
            type.__setattr__(self.owner, self.key, value)
        elif self.key in vars(self.owner):
            type.__delattr__(self.owner, self.key)


class Content(RealSlot):
    """All the entries of a list, deque or set."""

    get: Callable[[], Entries]

    def get_real(self) -> Entries:
        return Entries(sequence_base(self.owner).__iter__(self.owner))

    def set_real(self, value: Any) -> None:
        base = sequence_base(self.owner)
        base.clear(self.owner)
        (base.update if base is set else base.extend)(self.owner, value)

    def label(self, owner: str) -> str:
        return owner


def sequence_base(container: Any) -> Any:
    """The built-in type whose methods reach a container's entries past any override."""
    if isinstance(container, list):
        return list
    return set if isinstance(container, set) else collections.deque


def assign(kind: type[Slot], owner: Any, key: Any, value: Any) -> None:
    kind(owner, key).set(value)
