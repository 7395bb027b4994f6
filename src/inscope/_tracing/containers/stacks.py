"""Lists of run-time length, where a library makes one tensor of them."""

from __future__ import annotations

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs, rewiring, tensors
from inscope._context import TraceLocal, current, refuse
from inscope._tracing.containers import conversion, sequences
from inscope._tracing.core import ops, prelude
from inscope._tracing.regions import branches
from inscope._values import checks, forms, lattice, parts, scalars
from inscope._values.runs import Growth, ItemRun, Marker, has_markers
from inscope._values.shapes import Shape
from inscope._values.standins import Choice, Dynamic

_OP_MODULES = (
    "tensorflow.python.ops.",
    "keras.src.ops.",
    "keras.src.backend.",
    "tf_keras.src.backend",
)
_TAKE_STRUCTURES = (
    "while_loop",
    "cond",
    "map_fn",
    "scan",
    "fold",
    "case",
    "tuple",
    "grad",
    "stitch",
    "custom_gradient",
)


_REDUCTIONS = {
    **dict.fromkeys((np.mean, np.average, statistics.mean, statistics.fmean), tf.reduce_mean),
    **dict.fromkeys((np.std, statistics.pstdev), tf.math.reduce_std),
    **dict.fromkeys((np.var, statistics.pvariance), tf.math.reduce_variance),
    **dict.fromkeys((np.sum, math.fsum), tf.reduce_sum),
    np.prod: tf.reduce_prod,
    np.max: tf.reduce_max,
    np.min: tf.reduce_min,
}
maybe_empty: TraceLocal[dict[int, tf.Tensor]] = TraceLocal(dict)
"""The stacks of runs that may have no items."""
_unused: TraceLocal[dict[int, tuple[tf.Tensor, tf.Tensor]]] = TraceLocal(dict)
"""Those that are checked for items and not yet used, each with the condition of its check."""


class View(Marker):
    """A list of run-time length as a library gets it: it can become a tensor, and nothing else."""

    def __init__(self, entries: Sequence[Any]) -> None:
        self.entries = entries

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

    def __repr__(self) -> str:
        return "<a list of run-time length>"


def for_an_op(entries: Sequence[Any]) -> Any:
    """Numbers wait to learn the dtype that the op wants. Tensors have theirs already."""
    return stack(entries) if all(map(is_flat, entries)) else View(entries)


def reduce_numbers(function: Callable[..., Any], listed: Any) -> Dynamic | None:
    """`np.mean` and its kin, of a list of numbers that the graph knows."""
    twin = next((twin for known, twin in _REDUCTIONS.items() if known is function), None)
    if twin is None or not sequences.is_sequence(listed):
        return None
    entries = sequences.opened(listed)
    kinds = {_kind_of(entry) for entry in entries}
    if len(kinds) != 1 or None in kinds or not any(type(e) in (ItemRun, Dynamic) for e in entries):
        return None
    kind: Any = kinds.pop()
    if kind is int and function.__module__ == "statistics":
        return None
    result = type(function([kind(1), kind(2)]))
    _require_items(entries, ValueError)
    return Dynamic(twin(tf.cast(_stack_numbers(entries, kind), scalars.dtype_of(result))), result)


def _stack_numbers(entries: Sequence[Any], kind: type) -> Any:
    exact = (
        e.stacked() if type(e) is ItemRun else scalars.exact_tensor(e, kind)[None] for e in entries
    )
    return tf.concat(list(exact), 0)


def exact_stack(entries: Sequence[Any]) -> Any:
    """The stack of tensors, or of numbers of one type with none of their digits lost; or None."""
    entries = [branches.resolve(entry) for entry in entries]
    kinds = {_kind_of(entry) for entry in entries}
    if len(kinds) == 1 and (kind := next(iter(kinds))):
        return _stack_numbers(entries, kind)
    dense = [tf.convert_to_tensor(e) if parts.is_dense(e) else e for e in entries]
    return None if _dtype_of(dense) is None else _stacked(_of_tensors(dense))


def _kind_of(entry: Any) -> type | None:
    if type(entry) is ItemRun:
        kind = entry.item.kind if type(entry.item) is forms.Number else None
    else:
        kind = scalars.type_of(entry)
    return None if kind in (str, bytes, bool, complex) else kind


def converts_lists(function: Callable[..., Any]) -> bool:
    """Whether `function` is an op, which takes a list only to make a tensor of it."""
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
    if module == "_operator" or name in (
        "convert_to_tensor_v2_with_dispatch",
        "constant",
        "gradient",
    ):
        return True
    is_op = isinstance(module, str) and module.startswith(_OP_MODULES) and ".ragged." not in module
    return is_op and not any(word in name for word in _TAKE_STRUCTURES)


def is_convertible(choice: Choice) -> bool:
    return all(parts.is_dense(o) or scalars.type_of(o) for o in choice.options.values())


def _of_tensors(entries: Sequence[Any], dtype: tf.DType | None = None) -> list[Any]:
    """The entries, with each item made a tensor."""
    dtype = dtype or _dtype_of(entries)
    found: list[Any] = []
    for entry in entries:
        if type(entry) is not ItemRun:
            found.append(conversion.convert(entry, dtype))
        elif type(entry.item) is forms.Tensor:
            found.append(entry)
        else:
            listed = ops.call(prelude.as_tensors, sequences.new_list([entry]), dtype)
            found += sequences.opened(listed)
    if any(type(entry) is ItemRun and type(entry.item) is not forms.Tensor for entry in found):
        refuse("run-time-list", "The items of this list are not tensors of one dtype.")
    return found


def _dtype_of(entries: Sequence[Any]) -> Any:
    for entry in entries:
        if type(entry) is ItemRun:
            options = entry.item.alternatives if type(entry.item) is forms.Union else [entry.item]
            if found := [form.spec.dtype for form in options if type(form) is forms.Tensor]:
                return found[0]
        elif parts.is_tensor(entry):
            return entry.dtype
    return None


def _shape(entry: Any) -> Any:
    return entry.item.spec.shape if type(entry) is ItemRun else entry.shape


def _has_one_shape(entries: Sequence[Any]) -> bool:
    shapes = [_shape(entry) for entry in entries]
    return graphs.in_xla() or all(s.is_fully_defined() and s == shapes[0] for s in shapes)


def _require_items(entries: Sequence[Any], error: type[Exception]) -> None:
    if all(type(entry) is ItemRun and not entry.static_count for entry in entries):
        count = functools.reduce(tf.add, [entry.count for entry in entries])
        checks.require(count > 0, "The list is empty.", error)


def stack(entries: Sequence[Any], dtype: tf.DType | None = None, axis: int = 0) -> Any:
    entries = _of_tensors(entries, dtype)
    stacked = _stacked(entries)
    if axis == 0:
        if stacked.shape.rank is None or stacked.shape[0] is None:
            maybe_empty.get()[id(stacked)] = stacked
            if stacked.shape.rank != 1 or stacked.dtype != (dtype or tf.float32):
                _require_items_if_used(entries, stacked)
        return stacked
    _require_items(entries, IndexError)
    return _move_axis(stacked, 0, axis)


def _stacked(entries: Sequence[Any]) -> Any:
    if not _has_one_shape(entries):
        return lattice.as_run(entries).stacked()
    pieces = [e.stacked() if type(e) is ItemRun else e[None] for e in entries]
    return pieces[0] if len(pieces) == 1 else tf.concat(pieces, 0)


def _require_items_if_used(entries: Sequence[Any], stacked: tf.Tensor) -> None:
    """Eagerly the stack of no items is a vector of floats, and a tensor here has only one type."""
    if not all(type(entry) is ItemRun for entry in entries):
        return
    count = functools.reduce(tf.add, [entry.count for entry in entries])
    holds = tf.logical_or(count > 0, tf.constant(False))
    checks.require(holds, "The stack of an empty list is used, whose items would have a shape.")
    _unused.get()[id(stacked)] = stacked, holds


def note_use(value: object) -> None:
    """The program or a library may read a tensor's rank or dtype, and build no op."""
    _unused.get().pop(id(value), None)


def excuse_unused() -> None:
    """Drops the check of each stack that only leaves the call, since the entry mends that."""
    for stacked, holds in _unused.get().values():
        if stacked.graph is current().graph and not stacked.consumers():
            rewiring.replace_inputs(holds.op, {"y": True})


def _move_axis(tensor: tf.Tensor, source: int, target: int) -> Any:
    rank = tensor.shape.rank
    if rank is None:
        refuse("run-time-list", "The rank of this list's items is not known.")
    order = list(range(rank))
    order.insert(range(rank)[target], order.pop(source))
    return tensor if order == sorted(order) else tf.transpose(tensor, order)


def concat(entries: Sequence[Any], axis: int) -> Any:
    entries = _of_tensors(entries)
    _require_items(entries, tf.errors.InvalidArgumentError)
    if graphs.in_xla():
        pieces = [_concat_even(e, axis) if type(e) is ItemRun else e for e in entries]
        return pieces[0] if len(pieces) == 1 else tf.concat(pieces, axis)
    run = lattice.as_run(entries)
    if _shape(run).rank is None:
        refuse("run-time-list", "The rank of this list's items is not known.")
    axis = range(_shape(run).rank)[axis]
    return _concat_uneven(run, axis) if _shape(run)[axis] is None else _concat_even(run, axis)


def _concat_even(run: ItemRun, axis: int) -> Any:
    shape = _shape(run)
    axis = range(shape.rank)[axis]
    stacked = _move_axis(run.stacked(), 0, axis)
    sizes = tf.unstack(tf.shape(stacked))
    merged = tf.reshape(stacked, [*sizes[:axis], sizes[axis] * sizes[axis + 1], *sizes[axis + 2 :]])
    merged.set_shape([*shape[:axis], None, *shape[axis + 1 :]])
    return merged


def _concat_uneven(run: ItemRun, axis: int) -> Any:
    sizes = list(_shape(run))
    shape, dtype = tf.TensorShape([sizes.pop(axis), *sizes]), run.item.spec.dtype
    if axis or run.backward:
        empty, source = ItemRun.empty(forms.Tensor(tf.TensorSpec(shape, dtype)), False, None), run
        run = empty.extended(run.count, lambda i: _move_axis(source.get(i), axis, 0), Growth())
    joined = tensors.concat_list(run.lists[0], dtype, element_shape=shape)
    joined.set_shape(shape)
    return _move_axis(joined, 0, axis)


def add_n(entries: Sequence[Any]) -> Any:
    entries = _of_tensors(entries)
    _require_items(entries, ValueError)
    if not _has_one_shape(entries):
        return tf.reduce_sum(lattice.as_run(entries).stacked(), 0)
    return tf.add_n([entry.total() if type(entry) is ItemRun else entry for entry in entries])


def add_run(start: Any, run: ItemRun) -> Any:
    """`start` plus each item of `run`, as Python's `sum` gives it."""
    is_numeric = type(run.item) is forms.Tensor and run.item.spec.dtype not in (tf.string, tf.bool)
    if not is_numeric or not _has_one_shape([run]):
        return ops.call(prelude.total, start, sequences.new_list([run]))
    if run.static_count or (parts.is_tensor(start) and start.shape == _shape(run)):
        return ops.binary("add", start, run.total())
    total = run.total()
    return branches.choose(
        Dynamic(run.count > 0, bool), lambda: ops.binary("add", start, total), lambda: start
    )


def runs_in(value: Any) -> Sequence[Any] | None:
    """The entries of a list or tuple, if its length is known only to the graph."""
    if type(value) is Shape or not sequences.is_sequence(value):
        return None
    listed = sequences.opened(value)
    return listed if has_markers(listed) else None


def is_flat(entry: Any) -> bool:
    return type(entry.item) is forms.Tensor if type(entry) is ItemRun else parts.is_tensor(entry)


def is_composite(entry: Any) -> bool:
    return (
        type(entry.item) is forms.Composite
        if type(entry) is ItemRun
        else tensors.is_composite(entry)
    )
