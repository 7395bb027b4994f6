"""The ops on tensors. Where XLA would go on and TensorFlow would not, a check lowers the flag."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import definitions, xla
from inscope._xla import allowed, measures, slices
from inscope._xla.builder import Builder, Declined, is_static, known

_Rule = Callable[..., Sequence[tf.Tensor] | None]
_SAME_IF_OF_ONE_SHAPE = ("Reshape", "Squeeze", "BroadcastTo", "Tile", "Sum", "Slice")


def apply(builder: Builder, node: Any, inputs: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
    rule = _RULES.get(node.op)
    made = rule and rule(builder, node, *inputs)
    return _as_it_is(builder, node, inputs) if made is None else made


def _as_it_is(builder: Builder, node: Any, inputs: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
    scope = builder.scope_of(*inputs)
    if scope.is_for_xla:
        places = range(len(inputs))
        fixed = set(places) - set(places[allowed.DATA_OF[node.op]])
        if any(inputs[place].op.type != "Const" for place in fixed):
            raise Declined(f"a size, an axis or a place in `{node.op}` is not a constant")
    if scope.depth and not all(map(is_static, inputs)):
        raise Declined(f"`{node.op}` reads a tensor whose shape varies")
    made = builder.build(lambda *given: xla.copy_of(node, given), *inputs)
    made = measures.refined(builder, node, inputs, made)
    if scope.depth and not all(map(is_static, made)):
        raise Declined(f"the shape of `{node.op}` is not known before it runs")
    is_a_copy = node.op in _SAME_IF_OF_ONE_SHAPE and is_static(inputs[0])
    return inputs[:1] if is_a_copy and made[0].shape == inputs[0].shape else made


def _ensure_shape(builder: Builder, node: Any, tensor: tf.Tensor) -> list[tf.Tensor]:
    return [builder.ensured(tensor, tf.TensorShape(node.attr["shape"].shape))]


def _check_numerics(builder: Builder, _: Any, tensor: tf.Tensor) -> list[tf.Tensor]:
    builder.require(builder.build(tf.math.is_finite, tensor))
    return [tensor]


def _without_nan(builder: Builder, _: Any, tensor: tf.Tensor, *__: tf.Tensor) -> None:
    """Where a NaN ranks is not the same in both."""
    if tensor.dtype.is_floating:
        builder.require(builder.build(lambda x: ~tf.math.is_nan(x), tensor))


def _divide(builder: Builder, node: Any, _: tf.Tensor, divisor: tf.Tensor) -> None:
    if divisor.dtype.is_floating and node.op != "RealDiv":
        raise Declined(f"`{node.op}` of floats may round the other way")
    if divisor.dtype.is_integer:
        builder.require(builder.build(lambda by: by > 0, divisor))


def _power(builder: Builder, _: Any, base: tf.Tensor, exponent: tf.Tensor) -> None:
    if exponent.dtype.is_integer:
        builder.require(builder.build(lambda to: (to >= 0) & (to < 64), exponent))


def _cast(builder: Builder, node: Any, tensor: tf.Tensor) -> None:
    if tensor.dtype.is_floating and tf.as_dtype(node.attr["DstT"].type).is_integer:
        builder.require(builder.build(lambda x: tf.abs(x) < 2.0**31, tensor))


def _cross_entropy(builder: Builder, _: Any, logits: tf.Tensor, labels: tf.Tensor) -> None:
    builder.require_within(labels, builder.length_of(logits, 1))


def _gather(
    builder: Builder, node: Any, values: tf.Tensor, indices: tf.Tensor, axis: tf.Tensor
) -> list[tf.Tensor] | None:
    if (along := known(axis)) is None:
        raise Declined("the axis of `GatherV2` is not a constant")
    builder.require_within(indices, builder.length_of(values, int(along)))
    if indices.shape.rank == 0 and builder.scope_of(indices).depth:
        return [slices.take_along(builder, values, indices, int(along))]
    return None


def gather_rows(builder: Builder, node: Any, table: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    if definitions.attribute(node, "batch_dims").i:
        raise Declined("it gathers from a variable in batches")
    builder.require_within(indices, builder.length_of(table))
    return builder.build(tf.gather, table, indices)


def _product(builder: Builder, node: Any, rows: tf.Tensor, by: tf.Tensor) -> list[tf.Tensor] | None:
    """The product of a loop's input and a weight is made for all trips at once, before the loop."""
    scope = builder.scope_of(rows)
    if id(rows) not in scope.ahead or builder.scope_of(by) is scope or known(scope.trips) is None:
        return None
    if definitions.attribute(node, "transpose_a").b or (stack := builder.ahead(rows, scope)) is None:
        return None

    def multiply(inputs: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        (flat,) = xla.copy_of(node, [tf.reshape(inputs, [-1, inputs.shape[2]]), weight])
        return tf.reshape(flat, [*inputs.shape[:2], flat.shape[1]])

    return [builder.take(builder.build(multiply, stack, by), scope.trip)]


_RULES: dict[str, _Rule] = {
    "EnsureShape": _ensure_shape,
    "CheckNumerics": _check_numerics,
    **dict.fromkeys(("ArgMax", "ArgMin", "Max", "Min"), _without_nan),
    **dict.fromkeys(("FloorDiv", "FloorMod", "RealDiv"), _divide),
    "Pow": _power,
    "Cast": _cast,
    "SparseSoftmaxCrossEntropyWithLogits": _cross_entropy,
    "GatherV2": _gather,
    "StridedSlice": slices.read,
    "StridedSliceGrad": slices.gradient,
    "MatMul": _product,
}
