"""An old NumPy array or TensorArray is held as a box: a stand-in with one slot, its content."""

from __future__ import annotations

from typing import Any

from inscope._compat import execution, tensors
from inscope._context import Node, TraceLocal, current
from inscope._state.slots import Slot
from inscope._tracing.reads import lifting
from inscope._values import scalars
from inscope._values.standins import HostValue

_boxes: TraceLocal[dict[int, Any]] = TraceLocal(dict)
"""By the id of what they stand for."""


class ArrayValue(Slot):
    """The node that gives a box's elements."""

    def get(self) -> Any:
        return self.owner.node

    def set(self, value: Any) -> None:
        self.owner.node = value

    def label(self, owner: str) -> str:
        return owner


def of_array(node: Node) -> Any:
    trace, array = current(), node.example
    lifting.guard_type(node)
    trace.paths.register(array, node)
    if id(array) not in _boxes.get():
        scalars.guard_layout(node)
        history, content = trace.memory.history, hash(array.tobytes())
        varies = trace.memory.feeds_arrays or history.varies(node.key, content, 2)
        steady = trace.memory.exact or not varies
        _boxes.get()[id(array)] = HostValue(node, node, steady)
        trace.paths.register(_boxes.get()[id(array)], node)
    return _boxes.get()[id(array)]


class Flow(Slot):
    def get(self) -> Any:
        return self.owner.flow

    def set(self, value: Any) -> None:
        tensors.set_flow(self.owner, value)

    def label(self, owner: str) -> str:
        return owner


def of_tensor_array(node: Node) -> Any:
    """A graph TensorArray for an eager one. The entry refills the eager one if it is written."""
    trace, eager = current(), node.example
    lifting.guard_type(node)
    trace.paths.register(eager, node)
    if id(eager) not in _boxes.get():
        settings = tensors.array_settings(eager)
        found = trace.paths.call(tensors.array_settings, node, label=node.label)
        trace.paths.guard("{0} == {1}", found, settings, label=f"the elements of {node.label}")
        flow = trace.feed(trace.paths.call(_flow_of, node, label=node.label), [])
        _boxes.get()[id(eager)] = array = tensors.graph_array(settings, flow)
        trace.paths.register(array, node)
    return _boxes.get()[id(eager)]


def _flow_of(array: Any) -> Any:
    items = tensors.array_items(array)
    with execution.eagerly():
        flow = tensors.reserve_list(array.element_shape, len(items), array.dtype)
        for index, item in enumerate(items):
            if item is not None:
                flow = tensors.set_item(flow, index, item)
    return flow
