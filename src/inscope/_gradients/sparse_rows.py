"""The gradient of a variable that loops and branches only gather rows of stays sparse.

TensorFlow makes it dense, which costs the whole table on every trip, and changes what norms and
optimizers give. Here the backward loop collects each trip's rows in a list, as eager code does.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs, tensors
from inscope._context import current
from inscope._gradients.reach import Reach
from inscope._tracing.core import sites

_GATHERS = ("ResourceGather", "GatherV2")


class Tables:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        # A Jacobian runs many backward loops as one, which needs pieces of one size.
        modules = (frame.f_globals.get("__name__", "") for frame in sites.program_frames())
        is_vectorized = any(".parallel_for." in module for module in modules)
        # XLA has no lists of uneven items, and an exported graph may be given to it.
        self._is_possible = not (is_vectorized or graphs.in_xla() or current().is_guest)
        self._index_types = {t.op.inputs[1].dtype for t in reach if t.op.type in _GATHERS}
        self._has_tables = False
        self._collected: dict[int, tuple[Any, list[Any]]] = {}

    def is_table(self, handle: Any) -> bool:
        if not self._is_possible or handle is None or handle.dtype != tf.resource:
            return False
        if self._reach.is_read_after_its_loop(handle):
            return False
        shape = gradients.spec_of_variable(handle).shape
        is_known = shape.is_fully_defined() and shape.rank > 0
        is_table = is_known and handle in self._reach and self._is_only_gathered(handle)
        self._has_tables |= is_table
        return bool(is_table)

    def as_eagerly(self, gradient: Any) -> Any:
        """Rows are collected with int64 indices, and given out with those of the gathers."""
        is_widened = isinstance(gradient, tf.IndexedSlices) and self._index_types == {tf.int32}
        is_widened = is_widened and self._has_tables
        if not is_widened or not tf.is_symbolic_tensor(gradient.indices):
            return gradient
        indices = tf.cast(gradient.indices, tf.int32)
        return tf.IndexedSlices(gradient.values, indices, gradient.dense_shape)

    def _is_only_gathered(self, tensor: Any) -> bool:
        if tensor.dtype != tf.resource and any(tensor is other for other in tensor.graph.outputs):
            return False
        used_by = (op for op in tensor.consumers() if any(t in self._reach for t in op.outputs))
        return all(self._only_gathers(op, tensor) for op in used_by)

    def _only_gathers(self, op: Any, tensor: Any) -> bool:
        if op.type in ("Identity", "ReadVariableOp"):
            return self._is_only_gathered(op.outputs[0])
        if op.type in _GATHERS:
            axis = tf.get_static_value(op.inputs[2]) if op.type == "GatherV2" else 0
            return bool(axis == 0 and op.get_attr("batch_dims") == 0)
        regions = list(filter(None, (gradients.body_of(op), *gradients.arms_of(op))))
        inner = (t for graph in regions for t in graph.inputs if self._reach.feed_of(t) is tensor)
        is_handed_in = bool(regions) and tensor.dtype == tf.resource
        return is_handed_in and all(map(self._is_only_gathered, inner))

    def collect(self, handle: Any, gradient: Any) -> None:
        """In a backward body, adds this trip's rows to the lists that the loop carries."""
        graph, rows, pushed = graphs.default_graph(), as_rows(gradient, handle), []
        for piece, spec in zip((rows.values, rows.indices), _specs(handle), strict=True):
            with graph.outer_graph.as_default():
                empty = tensors.empty_list(spec.shape, spec.dtype)
            carried = graph.capture(empty)
            pushed.append(tensors.push_back(carried, piece))
            gradients.carry(graph, carried, pushed[-1])
        self._collected[id(handle)] = graph, pushed

    def after_loop(self, op: Any, found: list[Any]) -> list[Any]:
        """The gradients of a loop's inputs, with those of its tables filled in."""
        body, found = gradients.body_of(op), list(found)
        for index, handle in enumerate(body.inputs if body else ()):
            if id(handle) in self._collected:
                graph, pushed = self._collected.pop(id(handle))
                lists = [gradients.after_last_trip(found, graph, each) for each in pushed]
                values, indices = map(_joined, lists, _specs(handle))
                found[index] = tf.IndexedSlices(values, indices, _shape(handle))
        return found


def _specs(handle: Any) -> tuple[Any, Any]:
    table = gradients.spec_of_variable(handle)
    return tf.TensorSpec([None, *table.shape[1:]], table.dtype), tf.TensorSpec([None], tf.int64)


def _shape(handle: Any) -> Any:
    return tf.constant(gradients.spec_of_variable(handle).shape.as_list())


def _joined(pieces: Any, spec: Any) -> Any:
    return tf.ensure_shape(
        tensors.concat_list(pieces, spec.dtype, element_shape=spec.shape), spec.shape
    )


def as_rows(gradient: Any, handle: Any) -> Any:
    """A table's gradient in the one layout that every arm and trip can have. None has no rows."""
    if gradient is None:
        values, indices = (tf.zeros([0, *spec.shape[1:]], spec.dtype) for spec in _specs(handle))
    elif isinstance(gradient, tf.IndexedSlices):
        values, indices = gradient.values, tf.cast(gradient.indices, tf.int64)
    else:
        values, indices = gradient, tf.range(tf.shape(gradient, tf.int64)[0])
    return tf.IndexedSlices(values, indices, _shape(handle))
