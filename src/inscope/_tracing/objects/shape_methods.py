"""The operators and methods of `TensorShape`, on shapes whose sizes only the graph knows."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, TraceLocal, current, refuse, speaks_for_program
from inscope._tracing.containers import indexing, pinning, sequences
from inscope._tracing.core import ops, prelude
from inscope._tracing.libraries import crossing
from inscope._tracing.regions import branches
from inscope._values import checks, parts, scalars, shapes
from inscope._values.runs import has_markers
from inscope._values.shapes import Shape
from inscope._values.standins import Dynamic, Poison

dimensions: TraceLocal[dict[int, Dynamic]] = TraceLocal(dict)
"""By their ids, the sizes that stand for a `Dimension`, and so have a `value`."""

_WITH_SIZES = (tf.Tensor, tf.RaggedTensor, tf.SparseTensor)


def of_tensor(tensor: tf.Tensor) -> Any:
    """`tensor.shape`, or MISSING for an object that reports the same eagerly."""
    return shapes.of(tensor) if isinstance(tensor, _WITH_SIZES) else MISSING


def as_tuple(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A function of Keras that reads the sizes of its one argument."""
    tensor = branches.resolve(next(iter((*args, *kwargs.values())), None))
    shape = of_tensor(tensor)
    return tuple(shape) if type(shape) is Shape else crossing.call(function, *args, **kwargs)


def construct(dims: Any) -> Any:
    """`tf.TensorShape(dims)`."""
    sizes = _sizes(dims)
    return (
        shapes.with_sizes(sizes) if sizes and _vary(sizes) else crossing.call(tf.TensorShape, dims)
    )


def _sizes(value: Any) -> list[Any] | None:
    """Those of whatever `TensorShape` accepts. None for an unknown rank, or for anything else."""
    value = branches.resolve(current().original_of(value))
    if issubclass(type(value), tf.TensorShape):
        return None if value.rank is None else value.as_list()
    if sequences.is_sequence(value):
        return [_size(size) for size in sequences.opened(value)]
    return [_size(value)] if scalars.type_of(value) else None


def _size(value: Any) -> Any:
    value = branches.resolve(value)
    if parts.is_symbolic(value):
        return indexing.as_index(value)
    if type(value) in (Dynamic, Poison) or value is None or has_markers([value]):
        return value
    return tf.compat.v1.Dimension(pinning.pinned(value)).value


def _vary(sizes: list[Any] | None) -> bool:
    return any(size is not None and type(size) is not int for size in sizes or ())


def binary(name: str, left: Any, right: Any) -> Any:
    """An operator with a shape on one side. NotImplemented if no size of either side varies."""
    if name not in ("add", "eq", "ne") or not (shapes.is_shape(left) or shapes.is_shape(right)):
        return NotImplemented
    if any(map(parts.is_tensor_like, (left, right))):
        return NotImplemented
    try:
        first, second = _sizes(left), _sizes(right)
    except (TypeError, ValueError):
        return NotImplemented if name == "add" else name == "ne"
    if not (_vary(first) or _vary(second)):
        return NotImplemented
    if name == "add":
        is_known = first is not None and second is not None
        return shapes.with_sizes([*first, *second]) if is_known else tf.TensorShape(None)  # type: ignore[misc]
    is_equal = first is not None and second is not None and _agree(first, second, _equal)
    return is_equal if name == "eq" else ops.negate(is_equal)


def _equal(left: Any, right: Any) -> Any:
    return ops.binary("eq", left, right)


def _compatible(left: Any, right: Any) -> Any:
    return left is None or right is None or _equal(left, right)


def _agree(first: list[Any], second: list[Any], test: Callable[[Any, Any], Any]) -> Any:
    """Whether the ranks are equal and each pair of sizes passes `test`."""
    if has_markers(first) or has_markers(second):
        return ops.call(prelude.sizes_agree, tuple(first), tuple(second), test)
    if len(first) != len(second):
        return False
    tests = [ops.truth(test(a, b)) for a, b in zip(first, second, strict=True) if a is not b]
    unknown = [test for test in tests if test is not True]
    if any(test is False for test in unknown) or not unknown:
        return not unknown
    return Dynamic(functools.reduce(tf.logical_and, (test.tensor for test in unknown)), bool)


def item(shape: Shape, key: Any) -> Any:
    if type(key) is not slice:
        return branches.present(indexing.get(shape, key), lambda: None)
    return shapes.with_sizes(indexing.get(shape, key))


@speaks_for_program
def _require(holds: Any, reason: str) -> None:
    holds = ops.truth(holds)
    if holds is False:
        raise ValueError(reason)
    elif holds is not True:
        checks.require(holds.tensor, reason, ValueError)


def _is_compatible_with(shape: Any, other: Any) -> Any:
    first, second = _sizes(shape), _sizes(other)
    return first is None or second is None or _agree(first, second, _compatible)


def _assert_is_compatible_with(shape: Any, other: Any) -> None:
    crossing.call(tf.TensorShape.assert_is_compatible_with, shape, construct(other))
    _require(_is_compatible_with(shape, other), "The two shapes are incompatible.")


def _merge_with(shape: Any, other: Any) -> Any:
    _assert_is_compatible_with(shape, other)
    first, second = _sizes(shape), _sizes(other)
    if first is None or second is None or has_markers([*first, *second]):
        return construct(shape if first is not None and _is_defined(first) else other)
    pairs = zip(first, second, strict=True)
    return shapes.with_sizes(b if a is None or type(b) is int else a for a, b in pairs)


def _is_defined(sizes: Any) -> bool:
    return all(size is not None for size in sizes)


def _with_rank(comparison: str) -> Callable[[Shape, Any], Shape]:
    def check(shape: Shape, rank: Any) -> Shape:
        if rank is not None:
            holds = ops.binary(comparison, sequences.length(shape), rank)
            _require(holds, f"Shape {tf.TensorShape(shape.static())} must have another rank.")
        return shape

    return check


def _assert_has_rank(shape: Shape, rank: Any) -> None:
    _with_rank("eq")(shape, rank)


def _assert_same_rank(shape: Shape, other: Any) -> None:
    sizes = _sizes(other)
    _assert_has_rank(shape, None if sizes is None else sequences.count_of(sizes))


def _num_elements(shape: Shape) -> Any:
    return ops.call(prelude.product, tuple(shape)) if _is_defined(shape) else None


def _dims(shape: Shape) -> list[Any]:
    found = []
    for size in shape:
        if type(size) is Dynamic:
            size = Dynamic(size.tensor, int)
            dimensions.get()[id(size)] = size
        found.append(tf.compat.v1.Dimension(size) if not _vary([size]) else size)
    return sequences.new_list(found)


_PROPERTIES: dict[str, Callable[[Shape], Any]] = {
    "rank": sequences.length,
    "ndims": sequences.length,
    "dims": _dims,
    "__class__": lambda _: tf.TensorShape,
}
_OF_TWO: dict[str, Callable[[Any, Any], Any]] = {
    "concatenate": lambda shape, other: binary("add", shape, construct(other)),
    "is_compatible_with": _is_compatible_with,
    "assert_is_compatible_with": _assert_is_compatible_with,
    "merge_with": _merge_with,
}
_METHODS: dict[str, Callable[..., Any]] = {
    **_OF_TWO,
    "as_list": lambda shape: sequences.new_list(shape),
    "is_fully_defined": _is_defined,
    "assert_is_fully_defined": lambda shape: _require(_is_defined(shape), "A size is None."),
    "num_elements": _num_elements,
    "assert_has_rank": _assert_has_rank,
    "assert_same_rank": _assert_same_rank,
    "with_rank": _with_rank("eq"),
    "with_rank_at_least": _with_rank("ge"),
    "with_rank_at_most": _with_rank("le"),
}


@speaks_for_program
def attribute(shape: Shape, name: str) -> Any:
    if name in _PROPERTIES:
        return _PROPERTIES[name](shape)
    if name in _METHODS:
        return types.MethodType(_METHODS[name], shape)
    if hasattr(tf.TensorShape, name):
        refuse("eager-only", f"`{name}` needs sizes that are not known until the graph runs.")
    raise AttributeError(f"'TensorShape' object has no attribute {name!r}")


def attribute_of_static(shape: tf.TensorShape, name: str) -> Any:
    """A method that takes a second shape, whose sizes may vary. Else MISSING."""
    return types.MethodType(_WITH_ANY_OTHER[name], shape) if name in _OF_TWO else MISSING


def _with_any_other(name: str) -> Callable[[tf.TensorShape, Any], Any]:
    def method(shape: tf.TensorShape, other: Any) -> Any:
        if _vary(_sizes(other)):
            return _OF_TWO[name](shape, other)
        return crossing.call(getattr(shape, name), other)

    return method


_WITH_ANY_OTHER = {name: _with_any_other(name) for name in _OF_TWO}
