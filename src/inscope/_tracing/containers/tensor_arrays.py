"""A TensorArray is a mutable object with one slot, its flow, as it is eagerly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import execution, tensors
from inscope._context import Node, current
from inscope._state.slots import Slot
from inscope._tracing.libraries import crossing
from inscope._tracing.reads import access, lifting

WRITING_METHODS = ("write", "unstack", "scatter", "split")


class Flow(Slot):
    def get(self) -> Any:
        return self.owner.flow

    def set(self, value: Any) -> None:
        tensors.set_flow(self.owner, value)

    def label(self, owner: str) -> str:
        return owner


def call_writing_method(name: str, array: Any, *args: Any, **kwargs: Any) -> Any:
    written = crossing.call(getattr(array, name), *args, **kwargs)
    if tensors.is_eager_array(array):
        return written
    access.write(Flow(array), written.flow)
    return array


def lift(node: Node) -> Any:
    """A graph TensorArray for an eager one. The entry refills the eager one if it is written."""
    trace, eager = current(), node.example
    lifting.guard_type(node)
    trace.paths.register(eager, node)
    if id(eager) not in trace.boxes:
        settings = tensors.array_settings(eager)
        found = trace.paths.call(tensors.array_settings, node, label=node.label)
        trace.paths.guard("{0} == {1}", found, settings, label=f"the elements of {node.label}")
        flow = trace.feed(trace.paths.call(_flow_of, node, label=node.label), [])
        trace.boxes[id(eager)] = array = tensors.graph_array(settings, flow)
        trace.paths.register(array, node)
    return trace.boxes[id(eager)]


def _flow_of(array: Any) -> Any:
    items = tensors.array_items(array)
    with execution.eagerly():
        flow = tensors.reserve_list(array.element_shape, len(items), array.dtype)
        for index, item in enumerate(items):
            if item is not None:
                flow = tensors.set_item(flow, index, item)
    return flow


def items_of(flow: Any, dtype: Any) -> list[Any]:
    """The items of an eager TensorList, with None for any that was never written."""
    return [_item(flow, index, dtype) for index in range(int(tensors.list_length(flow)))]


def _item(flow: Any, index: int, dtype: Any) -> Any:
    try:
        return tensors.get_item(flow, index, dtype)
    except tf.errors.InvalidArgumentError:
        return None


def refill(array: Any, flow: Any) -> Any:
    return tensors.refill_array(array, items_of(flow, array.dtype))


def make_eager(settings: Sequence[Any], flow: Any) -> Any:
    dtype, dynamic_size, infer_shape, _ = settings
    array = tf.TensorArray(dtype, 0, dynamic_size, False, infer_shape=infer_shape)
    return refill(array, flow)
