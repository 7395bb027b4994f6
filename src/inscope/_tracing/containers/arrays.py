"""NumPy arrays. An old one is a box whose node changes; a new one is a real array."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._context import Node, current, refuse
from inscope._state.slots import Slot
from inscope._tracing.containers import indexing
from inscope._tracing.host import pure
from inscope._tracing.libraries import crossing
from inscope._tracing.objects import value_attributes
from inscope._tracing.reads import access, lifting
from inscope._values import scalars
from inscope._values.standins import Host

CHANGING_METHODS = frozenset({"fill", "sort", "put", "partition", "resize", "itemset", "setflags"})


class Value(Slot):
    """The node that gives a box's elements."""

    def get(self) -> Any:
        return self.owner.node

    def set(self, value: Any) -> None:
        self.owner.node = value

    def label(self, owner: str) -> str:
        return owner


def box(node: Node) -> Host:
    trace, array = current(), node.example
    lifting.guard_type(node)
    trace.paths.register(array, node)
    if id(array) not in trace.boxes:
        scalars.guard_layout(node)
        history, content = trace.memory.history, hash(array.tobytes())
        steady = trace.memory.exact or not history.varies(node.key, content, 2)
        trace.boxes[id(array)] = Host(node, node, steady)
        trace.paths.register(trace.boxes[id(array)], node)
    return trace.boxes[id(array)]  # type: ignore[no-any-return]


def is_array(value: Any) -> bool:
    return type(value.example if type(value) is Host else value) is np.ndarray


def change(array: Any, function: Callable[..., Any], *args: Any) -> None:
    """Applies `function(array, *args)`, which changes the array in place."""
    trace = current()
    arguments = pure.host_arguments(args)
    if type(array) is not Host:
        base = array if array.base is None else array.base
        if not (trace.journal.is_local(array) or trace.journal.is_local(base)):
            refuse("cannot-carry", "This changes a NumPy array that is not the region's own.")
        function(array, *pure.pinned(arguments))
        return
    if len(trace.journal.regions) > 1:
        refuse("cannot-carry", "A NumPy array is changed in a tensor loop or branch.")
    if _is_viewed(array):
        refuse("cannot-carry", "This changes a NumPy array that shares memory with another.")
    changed = scalars.host_call(_on_copy, function, array, *arguments)
    if array.origin is not None:
        access.write(Value(array), changed.node)
    array.node, array.steady = changed.node, changed.steady


def _is_viewed(array: Host) -> bool:
    nodes = (step for step in current().paths.steps if type(step) is Node)
    return any(
        type(node.example) is np.ndarray
        and node.example is not array.example
        and np.may_share_memory(node.example, array.example)
        for node in nodes
    )


def _on_copy(function: Callable[..., Any], array: Any, *args: Any) -> Any:
    copy = array.copy()
    function(copy, *args)
    return copy


def store(array: Any, key: Any, value: Any) -> None:
    change(array, operator.setitem, key, value)


def gather(array: Any, index: Any) -> Any:
    """A row or an element, at an index that the graph computes."""
    table = crossing.call(tf.convert_to_tensor, array)
    position = indexing.position(indexing.as_index(index), table.shape[0])
    return value_attributes.numpy_of(tf.gather(table, position))
