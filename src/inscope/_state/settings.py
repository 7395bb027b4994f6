"""One guard over the attributes of many library objects, which keeps none of them alive."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from inscope._context import PLAIN
from inscope._state import containers

_flatten = itertools.chain.from_iterable
_apply = operator.itemgetter.__call__


def content_of(container: Any) -> list[Any]:
    storage = containers.storage_of(container)
    return list(dict.values(storage) if isinstance(storage, dict) else storage)


class _Column:
    """Some attributes of each of some objects. All the loops over them run in C."""

    def __init__(self, names_by_row: Sequence[Sequence[str]]) -> None:
        self._present = [bool(names) for names in names_by_row]
        # Given one name, `itemgetter` would not give a tuple.
        self._getters = [operator.itemgetter(*n, *n[: len(n) == 1]) for n in names_by_row if n]

    def rows(self, namespaces: list[Any]) -> Iterator[Any]:
        return map(_apply, self._getters, itertools.compress(namespaces, self._present))


@dataclasses.dataclass
class Row:
    owner: weakref.ref[Any]
    plain: list[str]
    """The attributes that are compared by value."""
    objects: list[str]
    sequences: list[str]
    mappings: list[str]
    keys: frozenset[str]
    accepts: Callable[[str, Any], bool]
    """Whether a new attribute leaves the trace valid."""

    @property
    def is_needed(self) -> bool:
        return bool(self.plain or self.objects or self.sequences or self.mappings)

    @staticmethod
    def of(owner: Any, names: dict[str, bool], accepts: Callable[[str, Any], bool]) -> Row:
        """`names` tells for each attribute whether its content is guarded, or its identity."""
        row = Row(weakref.ref(owner), [], [], [], [], frozenset(vars(owner)), accepts)
        for name, by_content in names.items():
            value = vars(owner)[name]
            if by_content:
                (row.mappings if hasattr(value, "values") else row.sequences).append(name)
            else:
                (row.plain if type(value) in PLAIN and value == value else row.objects).append(name)
        return row


class _Table:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.references = [row.owner for row in rows]
        self._plain = _Column([row.plain for row in rows])
        self._objects = _Column([row.objects for row in rows])
        self._sequences = _Column([row.sequences for row in rows])
        self._mappings = _Column([row.mappings for row in rows])

    def namespaces(self) -> list[Any]:
        return list(map(vars, map(weakref.ref.__call__, self.references)))

    def held(self, namespaces: list[Any]) -> Iterator[Any]:
        mappings = map(operator.methodcaller("values"), _flatten(self._mappings.rows(namespaces)))
        holders = itertools.chain(_flatten(self._sequences.rows(namespaces)), mappings)
        return itertools.chain(_flatten(self._objects.rows(namespaces)), _flatten(holders))

    def state(self, namespaces: list[Any]) -> tuple[list[int], list[Any]]:
        return list(map(id, self.held(namespaces))), list(self._plain.rows(namespaces))


class Settings:
    def __init__(self, rows: list[Row]) -> None:
        self._lost: list[int] = []
        self._rows = [(row, _state_of(row)) for row in rows]
        self._join_rows()
        held = self._table.held(self._table.namespaces())
        self._kept = [self._keep(value) for value in held]

    def _keep(self, value: Any) -> Any:
        """An id is sound only while its object lives."""
        if not type(value).__weakrefoffset__:
            return value
        lost, identity = self._lost, id(value)
        return weakref.ref(value, lambda _: lost.append(identity))

    def _join_rows(self) -> None:
        self._table = _Table([row for row, _ in self._rows])
        namespaces = self._table.namespaces()
        self._state, self._sizes = self._table.state(namespaces), list(map(len, namespaces))

    def hold(self) -> bool:
        try:
            namespaces = self._table.namespaces()
        except TypeError:
            return self._hold_row_by_row()  # An owner is gone.
        if self._lost or list(map(len, namespaces)) != self._sizes:
            return self._hold_row_by_row()
        return self._table.state(namespaces) == self._state

    def _hold_row_by_row(self) -> bool:
        """An owner that is gone, and a new attribute that nothing reads, change no result."""
        owners = [row.owner() for row, _ in self._rows]
        self._rows = [
            pair for pair, owner in zip(self._rows, owners, strict=True) if owner is not None
        ]
        if self._failure() is not None:
            return False
        self._lost.clear()
        self._join_rows()
        return True

    def _failure(self) -> str | None:
        lost = set(self._lost)
        for row, (ids, values) in self._rows:
            owner = row.owner()
            if owner is None:
                continue
            namespace, label = vars(owner), type(owner).__name__
            for name, value in zip(row.plain, _flatten(values), strict=False):
                if (
                    type(namespace.get(name)) not in PLAIN
                    or namespace.get(name, not value) != value
                ):
                    return f"{label}.{name}"
            added = [
                name
                for name in namespace.keys() - row.keys
                if not row.accepts(name, namespace[name])
            ]
            if added or not namespace.keys() >= {*row.objects, *row.sequences, *row.mappings}:
                return f"the attributes of {label}"
            if not lost.isdisjoint(ids) or _state_of(row)[0] != ids:
                return f"an object that {label} holds"
        return None

    def __str__(self) -> str:
        return self._failure() or "a setting of a library's object"


def _state_of(row: Row) -> tuple[list[int], list[Any]]:
    table = _Table([row])
    return table.state(table.namespaces())
