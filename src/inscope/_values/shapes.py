"""Shapes as eager code sees them, in which a size is never None.

The program holds a `Shape`, whose unknown sizes are integers of the graph. A library is lent the
static shape that it would get under `tf.function`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs, shapes, tensors
from inscope._context import TraceLocal, current, speaks_for_program, thread
from inscope._values import forms, parts
from inscope._values.runs import ItemRun, has_markers
from inscope._values.standins import Dynamic, Poison

LOST = Poison("eager-only", "A library has worked out this size from one that is not known yet.")

_read: TraceLocal[dict[tuple[int, tf.Graph], tuple[Any, Sequence[tf.Tensor]]]] = TraceLocal(dict)
"""By a tensor's id and the graph that reads them: the tensor, and its sizes."""
worked_out: TraceLocal[dict[int, tf.TensorSpec]] = TraceLocal(dict)
"""By their ids, the specs that a library has made from sizes that are not known yet."""


class Shape(tuple[Any, ...]):
    """A `TensorShape` with a size that is a stand-in, or a run of sizes for an unknown rank."""

    def static(self) -> list[int | None] | None:
        return None if has_markers(self) else [s if type(s) is int else None for s in self]


class LentShape(tf.TensorShape):  # type: ignore[misc]
    """What a library gets for a `Shape`. Made into a tensor, it has all the sizes."""

    __slots__ = ()


def _lent_to_tensor(lent: LentShape, dtype: tf.DType | None = None, **_: Any) -> tf.Tensor:
    return tf.convert_to_tensor(list(current().original_of(lent)), dtype)


tf.register_tensor_conversion_function(LentShape, _lent_to_tensor, priority=50)


def is_shape(value: object) -> bool:
    return type(value) is Shape or issubclass(type(value), tf.TensorShape)


def with_sizes(sizes: Iterable[Any]) -> Shape | tf.TensorShape:
    """A real `TensorShape` wherever one can hold the sizes."""
    shape = Shape(sizes)
    is_static = all(size is None or type(size) is int for size in shape)
    return tf.TensorShape(list(shape)) if is_static else shape


def with_lost_sizes(static: tf.TensorShape) -> Shape | tf.TensorShape:
    return with_sizes(LOST if size is None else size for size in static) if static else static


def of(value: Any) -> Shape | tf.TensorShape:
    """The shape that a tensor, dense or composite, has eagerly."""
    static = value.shape
    if static.is_fully_defined() or not parts.belongs_to_graph(value) or _stays_unknown(value):
        return static
    if isinstance(value, tf.RaggedTensor):
        return with_sizes(_ragged_sizes(value))
    if static.rank is None:
        sizes = tf.shape(value, tf.int64)
        listed = tensors.list_from_tensor(sizes, [])
        return Shape([ItemRun(forms.Number(int), tf.size(sizes), [listed])])
    key = id(value), graphs.default_graph()
    if key not in _read.get():
        _read.get()[key] = value, tf.unstack(tf.shape(value), static.rank)
    pairs = zip(static, _read.get()[key][1], strict=True)
    return Shape(Dynamic(size, int) if known is None else known for known, size in pairs)


def as_size(value: Any) -> Dynamic | None:
    """The NumPy integer that `tf.size(x)` or `tf.shape(x)[i]` holds, if only the graph knows it."""
    if not parts.is_symbolic(value) or value.shape.rank != 0 or _stays_unknown(value):
        return None
    op = value.op.inputs[0].op if value.op.type in ("StridedSlice", "Unpack") else value.op
    if op.type not in ("Size", "Shape") or tf.get_static_value(value) is not None:
        return None
    return Dynamic(value, np.dtype(value.dtype.as_numpy_dtype).type)


def _ragged_sizes(value: tf.RaggedTensor) -> list[Any]:
    """The size of a ragged dimension is None eagerly too."""
    rows, inner = value.shape[0], value.values
    sizes = [Dynamic(value.nrows(), int) if rows is None else rows, value.shape[1]]
    if sizes[1] is None and value.uniform_row_length is not None:
        sizes[1] = Dynamic(value.uniform_row_length, int)
    is_ragged = isinstance(inner, tf.RaggedTensor)
    return [*sizes, *(_ragged_sizes(inner) if is_ragged else list(of(inner)))[1:]]


def _stays_unknown(value: Any) -> bool:
    """A dataset's function is a graph in eager mode too, so that it sees None for such a size.

    That does not hold for what a loop or a branch makes, which may be ours alone.
    """
    if not shapes.is_in_dataset_function():
        return False
    pending, seen = list(tensors.components(value)), set()
    while pending:
        tensor = pending.pop()
        if parts.is_symbolic(tensor) and id(tensor) not in seen:
            seen.add(id(tensor))
            if graphs.functions_called_by(tensor.op) or _is_of_region(tensor):
                return False
            pending += tensor.op.inputs
    return True


def _is_of_region(tensor: tf.Tensor) -> bool:
    return any(region.graph is tensor.graph for region in current().journal.regions[1:])


def allowing_unknown_sizes(stock: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A size that only the graph knows is unknown in a static shape, as `set_shape` makes one."""
    return lambda size: stock(None if type(size) is Dynamic and size.kind is int else size)


def checking_reshape(stock: Callable[..., Any]) -> Callable[..., Any]:
    """Grappler drops a reshape that only states an unknown size, and with it eager's error."""

    @speaks_for_program
    def reshape(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        result, trace = stock(tensor, *args, **kwargs), thread.trace
        if trace is None or trace.is_guest or not all(map(parts.is_symbolic, (tensor, result))):
            return result
        before, after = tensor.shape, result.shape
        is_stated = before.rank and after.is_fully_defined() and not before.is_fully_defined()
        may_be_dropped = is_stated and before.is_compatible_with(after) and not graphs.in_xla()
        return tf.ensure_shape(result, after) if may_be_dropped else result

    return reshape


def check_stated(tensor: tf.Tensor, before: tf.TensorShape) -> None:
    """Follows `set_shape`, which a graph takes on trust, and eager code checks."""
    is_checked = not (current().is_guest or graphs.in_xla() or shapes.is_in_dataset_function())
    if is_checked and tensor.shape != before and tensor.dtype.is_numpy_compatible:
        # The new axis keeps Grappler from taking the stated sizes for the tensor's own.
        tf.ensure_shape(tensor[None], [1, *tensor.shape])


def may_explain(error: BaseException) -> bool:
    """Whether a library may have raised `error` for want of a size, which eagerly it has."""
    trace = current()
    if trace.is_guest or shapes.is_from_inference(error):
        return False
    made = (tensor for op in trace.graph.get_operations() for tensor in op.outputs)
    return any(t.dtype.is_numpy_compatible and not t.shape.is_fully_defined() for t in made)
