"""NumPy arrays. An old one is a box whose node changes; a new one is a real array."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._context import MISSING, Node, current, refuse, speaks_for_program
from inscope._tracing.containers import copies, indexing, pinning
from inscope._tracing.core import ops, refusals
from inscope._tracing.reads import access, boxes
from inscope._values import parts, scalars, tensor_values
from inscope._values.standins import HostValue

CHANGING_METHODS = frozenset({"fill", "sort", "put", "partition", "resize", "itemset", "setflags"})


def is_array(value: Any) -> bool:
    return type(value.example if type(value) is HostValue else value) is np.ndarray


def change(array: Any, function: Callable[..., Any], *args: Any) -> None:
    """Applies `function(array, *args)`, which changes the array in place."""
    trace = current()
    arguments = copies.host_arguments(args)
    if type(array) is not HostValue:
        base = array if array.base is None else array.base
        if not (trace.journal.is_local(array) or trace.journal.is_local(base)):
            refuse("cannot-carry", "This changes a NumPy array that is not the region's own.")
        refusals.as_python(function, array, *pinning.pinned(arguments))
        return
    if len(trace.journal.regions) > 1:
        refuse("cannot-carry", "A NumPy array is changed in a tensor loop or branch.")
    if _is_viewed(array):
        refuse("cannot-carry", "This changes a NumPy array that shares memory with another.")
    changed = scalars.host_call(_on_copy, function, array, *arguments)
    if array.origin is not None:
        access.write(boxes.ArrayValue(array), changed.node)
    array.node, array.steady = changed.node, changed.steady


def _is_viewed(array: HostValue) -> bool:
    nodes = (step for step in current().paths.steps if type(step) is Node)
    return any(
        type(node.example) is np.ndarray
        and node.example is not array.example
        and np.may_share_memory(node.example, array.example)
        for node in nodes
    )


@speaks_for_program
def _on_copy(function: Callable[..., Any], array: Any, *args: Any) -> Any:
    copy = array.copy()
    function(copy, *args)
    return copy


def store(array: Any, key: Any, value: Any) -> None:
    if value is MISSING:
        raise ValueError("cannot delete array elements")
    change(array, operator.setitem, key, value)


def in_place(array: Any, name: str, operand: Any) -> Any:
    """An operator such as `iadd`. With a tensor, NumPy gives way to the tensor's own operator."""
    if parts.is_tensor_like(operand):
        return NotImplemented
    change(array, getattr(operator, name), operand)
    return array


def gather(array: Any, index: Any) -> Any:
    """A row or an element, at an index that the graph computes."""
    if (array.example if type(array) is HostValue else array).dtype.kind not in "biufc":
        refuse("host-read", "A tensor picks from an array whose items a graph would change.")
    table = ops.call_library(tf.convert_to_tensor, array)
    if parts.is_symbolic(index) and index.shape.rank != 0:
        refuse("host-read", "A NumPy array is indexed by a tensor of several indices.")
    position = indexing.position(indexing.as_index(index), table.shape[0])
    return tensor_values.numpy_of(tf.gather(table, position))
