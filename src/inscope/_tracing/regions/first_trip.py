"""A variable that only a loop's first trip makes is taken to be made before the loop.

That holds only if the trip does nothing else differently, so the body is traced both ways, and the
two are compared.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import PLAIN, current, refuse
from inscope._state import origins
from inscope._state.journal import Region
from inscope._state.slots import Slot
from inscope._tracing.core import registers
from inscope._tracing.regions import carrying
from inscope._values import parts
from inscope._values.runs import ItemRun
from inscope._values.standins import Choice, Dynamic, HostValue

_MOST_ATTEMPTS = 4
"""More than one, since a later attempt may reach a layer or an optimizer that the first did not."""


@dataclasses.dataclass
class NewVariables:
    attempts: int = 0
    stores: list[tuple[Slot, Any]] = dataclasses.field(default_factory=list)
    """The writes that stored what the body made."""
    replaced: dict[Hashable, tuple[Slot, Any]] = dataclasses.field(default_factory=dict)
    expected: Hashable = None
    """What else the trip that made them did."""

    def keep(self, changes: list[tuple[Slot, Any]], body: Region) -> None:
        self.attempts += 1
        stores = [(slot, value) for slot, value in changes if _is_new_holder(value, body)]
        if self.attempts > _MOST_ATTEMPTS or (stores and self.stores):
            refuse("variable", "A variable is made on more than one trip of a tensor loop.")
        if stores:
            self.stores = stores
            self.expected = self._outline(changes, body)

    def store(self) -> None:
        for slot, value in self.stores:
            self.replaced.setdefault(slot.identity, (slot, carrying.value_of(slot)))
            current().journal.write(slot, value)

    def take_back(self) -> None:
        """The loop is given up, and may be unrolled instead."""
        for slot, value in self.replaced.values():
            current().journal.write(slot, value)

    def check(self, changes: list[tuple[Slot, Any]], body: Region) -> None:
        """For the next attempt, in which the variables are there from the start."""
        if self.expected is not None and self.expected != self._outline(changes, body):
            refuse("variable", "The trip that makes this variable differs in other ways too.")
        self.expected = None

    def _outline(self, changes: list[tuple[Slot, Any]], body: Region) -> Hashable:
        stored, outliner = {slot.identity for slot, _ in self.stores}, _Outliner()
        for annex in registers.all_annexes():
            # Storing it in a dict also notes its place among the keys.
            stored |= {register.identity for register in annex.registers()}
        effects = outliner.read(body.graph)
        kept = (change for change in changes if change[0].identity not in stored)
        return effects, frozenset((slot.identity, outliner.of(value)) for slot, value in kept)


def _is_new_holder(value: Any, body: Region) -> bool:
    """Whether `value` holds something that the body made, which is a variable or may have one."""
    trace = current()

    def is_new(leaf: Any) -> bool:
        if trace.paths.find(leaf) is not None or 0 < trace.journal.birth(leaf) < body.serial:
            return False
        # A metric or an optimizer of Keras 3 is no trackable of TensorFlow's.
        is_of_keras = origins.packages_of(type(leaf)) & origins.KERAS_PACKAGES
        return parts.holds_trackables(leaf) or bool(is_of_keras)

    return any(map(is_new, parts.leaves_of(value))) and not parts.holds_graph_values(value)


class _Outliner:
    """Gives equal numbers for what two traces of a body compute alike."""

    def __init__(self) -> None:
        self._tensors: dict[int, int] = {}

    def read(self, graph: tf.Graph) -> int:
        """Learns the graph's tensors, and outlines its effects and results."""
        captured = {id(inner): outer for outer, inner in graph.captures}
        effects = []
        for index, op in enumerate(graph.get_operations()):
            if op.type == "Placeholder":
                outer = captured.get(id(op.outputs[0]))
                outline = index if outer is None else self._tensors.get(id(outer), id(outer))
            else:
                outline = hash((op.type, self._all(op.inputs), self._settings(op)))
            self._tensors.update({id(t): hash((outline, t.value_index)) for t in op.outputs})
            if graphs.is_stateful(op) and op.type != "ReadVariableOp":
                effects.append(outline)
        return hash((*effects, self._all(graph.outputs)))

    def _settings(self, op: tf.Operation) -> Hashable:
        if op.type == "Const":
            return bytes(op.get_attr("value").SerializeToString())
        return tuple(map(self.read, filter(None, graphs.functions_called_by(op))))

    def _all(self, values: Iterable[Any]) -> Hashable:
        return tuple(map(self.of, values))

    def of(self, value: Any) -> Hashable:
        if type(value) in PLAIN:
            return repr(value)
        if type(value) is HostValue:
            return value.node.key
        if type(value) is Dynamic:
            return self.of(value.tensor)
        if type(value) is Choice:
            return self._all((value.tag, *value.options.values()))
        if type(value) is ItemRun:
            return self._all((value.count, *value.lists))
        if issubclass(type(value), (list, tuple, dict)):
            return len(value), self._all(parts.leaves_of(value))
        return self._tensors.get(id(value), id(type(value)))
