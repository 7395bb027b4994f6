"""The ops on tensors. Where XLA would go on and TensorFlow would not, a check lowers the flag."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import definitions, xla
from inscope._xla import allowed, measures, slices
from inscope._xla.builder import Builder, Declined, is_static, known, may_be_stacked

_Rule = Callable[..., Sequence[tf.Tensor] | None]
_FEW_ROWS, _LARGE = 8, 2**17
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
    # Both arms run, and Grappler would believe everywhere what one of them assumes of a size.
    may_assume = builder.is_in_an_arm and node.op not in ("Shape", "Size", "Rank")
    if (scope.depth or may_assume) and not all(map(is_static, inputs)):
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


def _finite(builder: Builder, node: Any, tensor: tf.Tensor, *_: tf.Tensor) -> None:
    _check_numerics(builder, node, tensor)


def _respelled(builder: Builder, node: Any, *inputs: tf.Tensor) -> list[tf.Tensor] | None:
    if not (inputs[0].dtype.is_floating and builder.scope_of(*inputs).is_for_xla):
        return None
    (own,) = _as_it_is(builder, node, inputs)
    return [builder.build(_AS_TENSORFLOW_HAS_IT[node.op], own, *inputs)]


def _keeping_nan(own: tf.Tensor, *inputs: tf.Tensor) -> tf.Tensor:
    for each in inputs:
        own = tf.where(tf.math.is_nan(each), each, own)
    return own


def _zero_for_zero(own: tf.Tensor, _: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(given, 0), tf.zeros_like(own), own)


def _masked_by_a_product(own: tf.Tensor, given: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(own, 0), given - given, own)


def _one_unless_negative(own: tf.Tensor, given: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    return tf.where(outputs < 0, own, given)


_AS_TENSORFLOW_HAS_IT: dict[str, Any] = {
    **dict.fromkeys(("Maximum", "Minimum", "Relu", "Relu6", "Softplus"), _keeping_nan),
    **dict.fromkeys(("SqrtGrad", "RsqrtGrad", "ReciprocalGrad"), _zero_for_zero),
    **dict.fromkeys(("ReluGrad", "Relu6Grad"), _masked_by_a_product),
    "EluGrad": _one_unless_negative,
}
"""From XLA's own result and the inputs, where the two differ on NaN or infinity."""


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


def _cross_entropy(builder: Builder, node: Any, logits: tf.Tensor, labels: tf.Tensor) -> None:
    _finite(builder, node, logits)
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
    """The product of a loop's input and a weight is made for all trips at once, before the loop.

    That gains only where a few rows meet a large weight, which each trip would read from memory.
    """
    scope = builder.scope_of(rows)
    if not is_static(rows) or rows.shape[0] > _FEW_ROWS or (by.shape.num_elements() or 0) < _LARGE:
        return None
    if not may_be_stacked(scope, rows.shape[0] * sum(by.shape)):
        return None
    if id(rows) not in scope.ahead or builder.scope_of(by) is scope or known(scope.trips) is None:
        return None
    if (
        definitions.attribute(node, "transpose_a").b
        or (stack := builder.ahead(rows, scope)) is None
    ):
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
    **dict.fromkeys(_AS_TENSORFLOW_HAS_IT, _respelled),
    **dict.fromkeys(("Erf", "SoftmaxCrossEntropyWithLogits"), _finite),
    "Pow": _power,
    "Cast": _cast,
    "SparseSoftmaxCrossEntropyWithLogits": _cross_entropy,
    "GatherV2": _gather,
    "StridedSlice": slices.read,
    "StridedSliceGrad": slices.gradient,
    "MatMul": _product,
}
