"""Python numbers and strings: on the host, in the graph, and where they meet a tensor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat.execution import DTYPE_OF, SHAPE_OF, number_to_eager, to_eager
from inscope._context import PLAIN, Node, current, speaks_for_program
from inscope._state import trees
from inscope._values import checks
from inscope._values.standins import Dynamic, HostValue, pin

_DTYPES = {
    bool: tf.bool,
    int: tf.int64,
    float: tf.float64,
    complex: tf.complex128,
    str: tf.string,
    bytes: tf.string,
}
_QUICK = (tf.int32, tf.int64, tf.float32, tf.float64)
_INT64_LIMIT = 2**62


def type_of(value: Any) -> type | None:
    """The Python type of a scalar that a tensor can hold, real or stood in for; else None."""
    if type(value) is Dynamic:
        return value.kind
    if type(value) is HostValue:
        value = value.example
    if type(value) is int:
        return int if abs(value) < _INT64_LIMIT else None
    is_scalar = type(value) in _DTYPES or issubclass(type(value), (np.number, np.bool_))
    return type(value) if is_scalar else None


def dtype_of(kind: type) -> Any:
    return _DTYPES.get(kind) or tf.as_dtype(np.dtype(kind))


def sample_of(value: Any) -> Any:
    """A real value of the same type, on which Python itself can show what an operation gives."""
    if type(value) is HostValue:
        return value.example
    if type(value) is Dynamic:
        return b"1" if value.kind is bytes else value.kind(1)
    return value


def exact_tensor(value: Any, kind: type) -> Any:
    """`value` as a tensor that loses none of the precision of `kind`."""
    dtype = dtype_of(kind)
    if type(value) is Dynamic:
        return tf.cast(value.tensor, dtype) if value.tensor.dtype != dtype else value.tensor
    if type(value) is HostValue:
        return feed(host_call(kind, value) if type_of(value) is not kind else value, dtype)
    return tf.constant(kind(value), dtype)


@speaks_for_program
def to_tensor(value: HostValue | Dynamic, dtype: tf.DType | None = None) -> Any:
    """What `tf.convert_to_tensor` gives eagerly for the real value, errors included."""
    if type(value) is HostValue:
        return feed(value, dtype)
    dtype = to_eager(sample_of(value), dtype).dtype
    tensor = value.tensor
    if value.kind is int and dtype.is_integer and dtype.size < tensor.dtype.size:
        fits = (tensor >= dtype.min) & (tensor <= dtype.max)
        checks.require(fits, f"A Python int does not fit the {dtype.name} that it is used as.")
    return tf.cast(tensor, dtype) if tensor.dtype != dtype else tensor


def feed(value: Any, dtype: tf.DType | None) -> Any:
    if type(value) is not HostValue:
        return tf.constant(value, dtype)
    trace = current()
    node = _number_node(value.node, dtype)
    if node is None:
        node = trace.paths.call(to_eager, value.node, dtype, label=value.node.label)
        if dtype is None:
            guard_dtype(node)
    tensor = trace.feed(node, node.example.shape)
    return tensor


@speaks_for_program
def _number_node(number: Node, dtype: tf.DType | None) -> Node | None:
    """The quick conversion of an int or a float, which is guarded to stay in the dtype's range."""
    if type(number.example) not in (int, float, np.float64):
        return None
    paths, wanted, dtype = current().paths, dtype, to_eager(number.example, dtype).dtype
    if wanted is None and dtype != to_eager(type(number.example)(1), None).dtype:
        return None  # A smaller number would get another dtype.
    if dtype not in _QUICK or not dtype.min <= number.example <= dtype.max:
        return None
    limits = np.asarray(dtype.min).item(), np.asarray(dtype.max).item()
    label = f"the range of {number.label}"
    paths.guard("{1} <= {0} <= {2}", number, *limits, label=label, on_quantity=True)
    # Naming the device spares a copy.
    operands = number, dtype.as_numpy_dtype, to_eager(0, dtype).device
    return paths.call(number_to_eager, *operands, label=number.label)


def guard_dtype(node: Node) -> None:
    code = node.example.dtype.as_datatype_enum
    current().paths.guard(DTYPE_OF + " == {1}", node, code, label=f"the dtype of {node.label}")


def guard_shape(node: Node, shape: Any) -> None:
    """Guards what is known of `shape`, for a node that gives an eager tensor."""
    paths, label = current().paths, f"the shape of {node.label}"
    if shape.is_fully_defined():
        paths.guard(SHAPE_OF + " == {1}", node, tuple(shape), label=label, on_quantity=True)
    elif shape.rank is not None:
        actual = paths.node(SHAPE_OF, node, example=None, label=label)
        paths.guard("len({0}) == {1}", actual, shape.rank, label=label, on_quantity=True)
        for axis, size in enumerate(shape):
            if size is not None:
                paths.guard("{0}[{1}] == {2}", actual, axis, size, label=label, on_quantity=True)


def host_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls a pure function of host values, now and in the entry. Returns a stand-in for it."""
    paths = current().paths
    hosts = hosts_in([*args, *kwargs.values()])
    label = hosts[0].node.label
    operands = [_operand(arg, label) for arg in args]
    if kwargs:
        named = [_operand(value, label) for value in kwargs.values()]
        node = paths.call(_with_keywords, function, tuple(kwargs), *named, *operands, label=label)
    else:
        node = paths.call(function, *operands, label=label)
    return _stand_in_for(node, all(host.steady for host in hosts))


def hosts_in(values: Any) -> list[HostValue]:
    leaves = trees.leaves(values, lambda v: _parts(v) if type(v) in _BUILDERS else None)
    return [leaf for leaf in leaves if type(leaf) is HostValue]


def _with_keywords(function: Callable[..., Any], names: Sequence[str], *values: Any) -> Any:
    return function(*values[len(names) :], **dict(zip(names, values, strict=False)))


_BUILDERS: dict[type, Callable[..., Any]] = {
    tuple: lambda *items: items,
    list: lambda *items: list(items),
    dict: lambda *items: dict(items),
    slice: slice,
}


def _parts(value: Any) -> list[Any]:
    if type(value) is slice:
        return [value.start, value.stop, value.step]
    return list(value.items() if type(value) is dict else value)


def _operand(value: Any, label: str) -> Any:
    if type(value) is HostValue:
        return value.node
    if type(value) in _BUILDERS:
        parts = [_operand(part, label) for part in _parts(value)]
        return current().paths.call(_BUILDERS[type(value)], *parts, label=label)
    return value.copy() if type(value) is np.ndarray else value


def _stand_in_for(node: Node, steady: bool) -> Any:
    """Guards a result's type and structure, and stands in for what may vary within that."""
    paths, value = current().paths, node.example
    paths.guard("type({0}) is {1}", node, type(value), label=f"a result from {node.label}")
    if type(value) in (tuple, list):
        paths.guard("len({0}) == {1}", node, len(value), label=node.label, on_quantity=True)
        items = (
            paths.node("{0}[{1}]", node, index, example=item, label=node.label)
            for index, item in enumerate(value)
        )
        return type(value)(_stand_in_for(item, steady) for item in items)
    if type(value) is np.ndarray:
        guard_layout(node)
    elif value is None or not (type(value) in PLAIN or isinstance(value, np.generic)):
        pin(node)
        return value
    return HostValue(node, steady=steady)


def guard_layout(node: Node) -> None:
    array, label = node.example, f"the shape or dtype of {node.label}"
    template = "{0}.shape == {1} and {0}.dtype == {2}"
    current().paths.guard(template, node, array.shape, array.dtype, label=label, on_quantity=True)


def from_eager(tensor: tf.Tensor, kind: type) -> Any:
    """The real value of a `Dynamic`, once the graph has run."""
    value = tensor.numpy()
    return value.decode() if kind is str else kind(value)
