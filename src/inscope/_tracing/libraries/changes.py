"""What library code has done to an object of its own, where no journal saw it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from inscope._context import MISSING
from inscope._state import containers
from inscope._state.slots import Content
from inscope._tracing.reads import access
from inscope._values import parts


class Snapshot:
    """An object's attributes, and the content of the containers that those lead to."""

    def __init__(self, namespace: dict[str, Any], before: dict[str, Any]) -> None:
        self._namespace, self._before = namespace, before
        self._contents = {
            name: [(storage, _content(storage)) for storage in _containers_in(value, set())]
            for name, value in before.items()
            if containers.is_container(value)
        }

    def is_state(self, name: str) -> bool:
        """Whether a change can only be state: a count has moved, or a graph's tensor is kept."""
        before, now = self._before.get(name, MISSING), self._namespace.get(name, MISSING)
        if type(before) in (int, float) and type(now) in (int, float):
            return bool(before != now)
        return any(parts.holds_graph_values(storage) for storage, _ in self._changed(name))

    def has_changed_within(self, name: str) -> bool:
        return bool(self._changed(name))

    def changed_names(self) -> set[str]:
        now, before = self._namespace, self._before
        replaced = {n for n in {*now, *before} if now.get(n, MISSING) is not before.get(n, MISSING)}
        return replaced | set(filter(self.has_changed_within, self._contents))

    def _changed(self, name: str) -> list[tuple[Any, Any]]:
        journalled = access.write_counts.get()
        return [
            (storage, content)
            for storage, content in self._contents.get(name, ())
            if id(storage) not in journalled and not _is_same(_content(storage), content)
        ]


def _containers_in(value: Any, seen: set[int]) -> Iterator[Any]:
    storage = containers.storage_of(value)
    if id(storage) not in seen:
        seen.add(id(storage))
        yield storage
        items = dict.values(storage) if isinstance(storage, dict) else Content(storage).get()
        for item in filter(containers.is_container, items):
            yield from _containers_in(item, seen)


def _content(storage: Any) -> tuple[Any, ...]:
    if isinstance(storage, dict):
        return (*dict.keys(storage), *dict.values(storage))
    return Content(storage).get()


def _is_same(left: tuple[Any, ...], right: tuple[Any, ...]) -> bool:
    return list(map(id, left)) == list(map(id, right))
