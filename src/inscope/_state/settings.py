"""One guard over the attributes of many library objects, which keeps none of them alive."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import weakref
from collections.abc import Callable
from typing import Any

from inscope._context import PLAIN
from inscope._state import containers


@dataclasses.dataclass(slots=True)
class _Row:
    owner: weakref.ref[Any]
    names: tuple[str, ...]
    plain: Callable[[Any], Any]
    values: Any
    others: Callable[[Any], Any]
    holders: Callable[[Any], Any] | None
    ids: list[int]
    keys: frozenset[str]
    size: int
    mentioned: frozenset[str] | None


def _getter(names: list[str]) -> Callable[[Any], Any]:
    """Always gives a tuple, which `itemgetter` does only for two names or more."""
    return operator.itemgetter(*names, *names[: len(names) == 1]) if names else lambda _: ()


class Settings:
    LONGEST = 2_000
    """A container with more items than this is guarded by its identity alone."""

    def __init__(self) -> None:
        self.rows: list[_Row] = []
        self._kept: list[Any] = []
        self._failed: _Row | None = None

    @staticmethod
    def content_of(container: Any) -> list[Any]:
        return list(_items(container))

    @staticmethod
    def still_holds(value: Any, content: list[Any] | None) -> bool:
        return content is None or list(map(id, content)) == list(map(id, _items(value)))

    def add(self, owner: Any, attributes: dict[str, tuple[Any, Any]], mentioned: Any) -> None:
        """`attributes` has each value and its content. A new attribute fails if it is `mentioned`."""
        plain = [
            name
            for name, (value, _) in attributes.items()
            if type(value) in PLAIN and value == value
        ]
        holders = [name for name, (_, content) in attributes.items() if content is not None]
        others = [name for name in attributes if name not in plain and name not in holders]
        values = {name: value for name, (value, _) in attributes.items()}
        held = [*_getter(others)(values), *(i for c in _getter(holders)(values) for i in _items(c))]
        self._kept += map(self._keep, held)
        keys = frozenset(vars(owner))
        self.rows.append(
            _Row(
                weakref.ref(owner),
                tuple(plain),
                _getter(plain),
                _getter(plain)(values),
                _getter(others),
                _getter(holders) if holders else None,
                list(map(id, held)),
                keys,
                len(keys),
                mentioned,
            )
        )

    def _keep(self, value: Any) -> Any:
        """An id is sound only while its object lives."""
        if not type(value).__weakrefoffset__:
            return value
        return weakref.ref(value, _note_loss(weakref.ref(self), id(value)))

    def hold(self) -> bool:
        for row in self.rows:
            owner = row.owner()
            if owner is None:
                continue
            self._failed, namespace = row, owner.__dict__
            ids = list(map(id, row.others(namespace)))
            if row.holders is not None:
                ids += map(id, itertools.chain.from_iterable(map(_items, row.holders(namespace))))
            if ids != row.ids or row.plain(namespace) != row.values:
                return False
            if len(namespace) != row.size and not _accepts_new_keys(row, namespace):
                return False
        return True

    def forget(self, lost: int) -> None:
        for row in self.rows:
            if lost in row.ids:
                row.ids = [0 if known == lost else known for known in row.ids]

    def __str__(self) -> str:
        """Names the setting that differs, after `hold` has failed."""
        row = self._failed
        owner = row and row.owner()
        if row is None or owner is None:
            return "the settings of a library's object"
        values = zip(row.names, row.values, strict=False)
        name = next((n for n, value in values if vars(owner).get(n) is not value), "its contents")
        return f"{type(owner).__name__}: {name}"


def _note_loss(settings: weakref.ref[Settings], lost: int) -> Callable[[Any], None]:
    return lambda _: alive.forget(lost) if (alive := settings()) else None


def _items(container: Any) -> Any:
    if type(container) is list:
        return container
    storage = containers.storage_of(container)
    return dict.values(storage) if isinstance(storage, dict) else storage


def _accepts_new_keys(row: _Row, namespace: dict[str, Any]) -> bool:
    added = namespace.keys() - row.keys
    if row.mentioned is None:
        # Any attribute of a module may hold variables.
        accepted = all(
            type(namespace[name]) in PLAIN or _is_tensor(namespace[name]) for name in added
        )
    else:
        accepted = row.mentioned.isdisjoint(added)
    if accepted and row.mentioned is not None:
        row.size = len(namespace)
    return accepted


def _is_tensor(value: Any) -> bool:
    return type(value).__name__ == "EagerTensor"
