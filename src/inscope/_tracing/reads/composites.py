"""How an entry takes a composite tensor apart.

That takes up to a millisecond for a distribution. So where the same object comes again and holds
what it held, the last answer is given.
"""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from inscope._compat import tensors
from inscope._state import containers, origins, settings, trees


@dataclasses.dataclass
class _Content:
    """Gives a container's keys and items the form of attributes, which `Settings` can watch."""

    keys: Iterable[Any]
    items: Iterable[Any]


@dataclasses.dataclass
class _Answer:
    components: list[Any]
    unchanged: settings.Settings
    contents: list[_Content]
    """Held here, since `unchanged` keeps nothing alive."""


@dataclasses.dataclass
class _Last:
    value: weakref.ref[Any]
    answers: list[_Answer | None]
    """Empty until the value comes again, and again once it has died."""


class Unpacker:
    def __init__(self, spec: tf.TypeSpec) -> None:
        self._spec = spec
        self._last: _Last | None = None

    def components(self, value: Any) -> list[Any] | None:
        """The tensors of `value`, or None if it does not conform to the spec."""
        last = self._last
        if last is None or last.value() is not value:
            self._last = _first_sight(value)
            return self._take_apart(value)
        known = last.answers[-1] if last.answers else None
        if known is not None and known.unchanged.hold():
            return known.components
        found = self._take_apart(value)
        if found is not None and (known is not None or not last.answers):
            last.answers[:] = [_lasting_answer(value, found)]
        return found

    def _take_apart(self, value: Any) -> list[Any] | None:
        actual = tensors.spec_of(value)
        conforms = actual == self._spec or actual.is_subtype_of(self._spec)
        return tensors.components(value) if conforms else None


def _first_sight(value: Any) -> _Last | None:
    if not type(value).__weakrefoffset__:
        return None
    answers: list[_Answer | None] = []
    return _Last(weakref.ref(value, lambda _: answers.clear()), answers)


def _lasting_answer(value: Any, components: list[Any]) -> _Answer | None:
    """None if the program's code has a say in the answer, or a component is worked out anew."""
    reached: dict[int, Any] = {}

    def inside(part: Any) -> list[Any] | None:
        reached[id(part)] = part
        return _held_by(part)

    list(trees.leaves(value, inside))
    owners = [part for part in reached.values() if tensors.is_composite(part)]
    if not all(map(_is_librarys, owners)) or not reached.keys() >= set(map(id, components)):
        return None
    contents = [_content_of(part) for part in reached.values() if containers.is_container(part)]
    rows = [
        settings.Row.of(owner, dict.fromkeys(vars(owner), by_content), lambda *_: False)
        for group, by_content in ((owners, False), (contents, True))
        for owner in group
    ]
    return _Answer(components, settings.Settings(rows), contents)


def _is_librarys(owner: Any) -> bool:
    cls = type(owner)
    is_plain = bool(cls.__dictoffset__ and cls.__weakrefoffset__)
    return is_plain and origins.packaged_origin(origins.module_of(cls)) is origins.Origin.LIBRARY


def _held_by(part: Any) -> list[Any] | None:
    """A spec holds any other object by reference, and so cannot tell that it has changed."""
    if containers.is_container(part):
        return settings.content_of(part)
    if tensors.is_composite(part):
        return list(vars(part).values()) if _is_librarys(part) else None
    return list(tuple.__iter__(part)) if issubclass(type(part), tuple) else None


def _content_of(container: Any) -> _Content:
    storage = containers.storage_of(container)
    if isinstance(storage, dict):
        return _Content(dict.keys(storage), dict.values(storage))
    return _Content((), storage)
