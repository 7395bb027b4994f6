"""State of the tracer's own, which loops and branches carry like the program's."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import Any, TypeVar

from inscope._context import TraceLocal, current
from inscope._state.slots import Cell


class Register(Cell):
    """A hidden local of a loop, which is carried like any other."""

    def __init__(self, value: Any) -> None:
        super().__init__(current().made(types.CellType(value)), name="the state of the loop")

    def put(self, value: Any) -> None:
        current().journal.write(self, value)

    @staticmethod
    def beside(owner: Any, value: Any) -> Register:
        """A register that is as old as `owner`, and so is carried wherever that is."""
        register, trace = Register(value), current()
        birth = trace.journal.birth(owner) or trace.journal.regions[0].serial
        trace.journal.births[id(register.owner)] = (register.owner, birth, trace.graph)
        return register


_Annex = TypeVar("_Annex", bound="Annex")
_annexes: TraceLocal[dict[int, dict[type[Annex], Annex]]] = TraceLocal(dict)


class Annex:
    """The part of a container's state that the real container cannot hold while it is traced.

    The write-back calls `apply(container, notes)`, with the real values for what `notes()` gave,
    once the container's own slots are stored.
    """

    def __init__(self, container: Any) -> None:
        self.container = container

    def notes(self) -> tuple[tuple[Any, Any], ...]:
        raise NotImplementedError

    @staticmethod
    def apply(container: Any, notes: Sequence[tuple[Any, Any]]) -> Any:
        raise NotImplementedError

    def registers(self) -> list[Register]:
        return []

    @classmethod
    def find(cls: type[_Annex], container: object) -> _Annex | None:
        return _annexes.get().get(id(container), {}).get(cls)  # type: ignore[return-value]

    @classmethod
    def of(cls: type[_Annex], container: object) -> _Annex:
        """The container's annex of this class, which is added if it has none."""
        annex = cls.find(container) or cls(container)
        _annexes.get().setdefault(id(container), {})[cls] = annex
        return annex

    def remove(self) -> None:
        del _annexes.get()[id(self.container)][type(self)]


def annexes_of(container: object) -> list[Annex]:
    return list(_annexes.get().get(id(container), {}).values())


def all_annexes() -> list[Annex]:
    return [annex for annexes in _annexes.get().values() for annex in annexes.values()]
