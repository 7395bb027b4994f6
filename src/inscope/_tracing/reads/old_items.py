"""The items that a list, deque or set held before the call, read only as far as they are used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._context import Node, TraceLocal, current
from inscope._state.slots import Content, sequence_base
from inscope._tracing.reads import access, lifting, old_runs
from inscope._values import lattice
from inscope._values.runs import Growth, ItemRun, Prefix

known: TraceLocal[dict[int, OldItems]] = TraceLocal(dict)
"""By the id of their container."""


class OldItems:
    def __init__(self, node: Node, items: Sequence[Any]) -> None:
        self.node, self.items = node, items
        self.base = sequence_base(node.example)
        self.entries: tuple[Any, ...] | None = None
        """All of the items as the program sees them, once something has read them all."""
        self.marker = Prefix(self)

    @staticmethod
    def of(container: Any) -> OldItems | None:
        trace = current()
        node = trace.paths.find(container)
        if node is not None and id(container) not in known.get():
            known.get()[id(container)] = OldItems(node, Content(container).get())
        return known.get().get(id(container))

    def length_node(self) -> Node:
        label = f"len({self.node.label})"
        return current().paths.node(
            "{0}({1})", self.base.__len__, self.node, example=len(self.items), label=label
        )

    def length(self) -> Any:
        return len(self.items) if current().is_guest else lifting.lift(self.length_node())

    def guard_empty(self) -> None:
        label = f"whether {self.node.label} is empty"
        current().paths.guard(
            "not {0}({1})", self.base.__len__, self.node, label=label, on_quantity=True
        )

    def has_at_least(self, count: int) -> bool:
        has, node = len(self.items) >= count, self.length_node()
        current().paths.guard("({0} >= {1}) is {2}", node, count, has, label=node.label)
        self._note_read()
        return has

    def item(self, index: int, key: Node | None = None) -> Any:
        """The item at `index`, which is in range. `key` is a node that stands for the index."""
        self._note_read()
        label = f"{self.node.label}[{key.label if key else index}]"
        operands = self.base.__getitem__, self.node, key or index
        node = current().paths.node(
            "{0}({1}, {2})", *operands, example=self.items[index], label=label
        )
        return lifting.lift_child(node, self.node, index)

    def last(self, count: int) -> tuple[Any, ...]:
        """The last `count` items, or all of them if there are fewer."""
        if not self.has_at_least(count):
            return self.open()
        return tuple(self.item(index) for index in range(-count, 0))

    def open(self, kept: Any = None) -> tuple[Any, ...]:
        if kept is not None:
            if not self.open():
                return ()
            run = lattice.as_run(self.open())
            count = tf.where(kept, run.count, 0)
            return (ItemRun.empty(run.item, False, None).extended(count, run.get, Growth()),)
        if self.entries is None:
            self.entries = self._read_all()
        return self.entries

    def _note_read(self) -> None:
        access.note_read(self.node.example, self.node)

    def _read_all(self) -> tuple[Any, ...]:
        trace = current()
        self._note_read()
        if self.base is set:
            label = f"the members of {self.node.label}"
            trace.paths.guard("{0} == {1}", self.node, frozenset(self.items), label=label)
            return tuple(self.items)
        run = old_runs.lift_if_varying(self.node, self.items)
        return self.each() if run is None else (run,)

    def each(self) -> tuple[Any, ...]:
        if lifting.pin_table(self.node, list(self.items)):
            return tuple(self.items)
        node = self.length_node()
        current().paths.guard(
            "{0} == {1}", node, len(self.items), label=node.label, on_quantity=True
        )
        return tuple(self.item(index) for index in range(len(self.items)))
