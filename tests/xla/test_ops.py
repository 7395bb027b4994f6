"""Each op on the list gives under XLA what it gives eagerly, at the edges of its domain too."""

import inspect
import itertools

import numpy as np
import pytest
import tensorflow as tf
from support import compiled, graph_ops

from inscope._xla import allowed

raw = tf.raw_ops
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 6.0, 1e-9, 30.0, -30.0, 1e4]
OF_ONE = """Neg Abs Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Sin Cos Tanh Sigmoid Floor
    Ceil Sign IsNan IsInf IsFinite ZerosLike OnesLike Relu Relu6 LeakyRelu Elu Softplus
    Softsign"""
OF_TWO = """Add AddV2 Sub Mul RealDiv DivNoNan SquaredDifference Pow Maximum Minimum Equal NotEqual
    Less LessEqual Greater GreaterEqual TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad
    ReluGrad Relu6Grad LeakyReluGrad EluGrad SoftplusGrad"""
PARAMETERS = {
    name: list(inspect.signature(getattr(raw, name)).parameters) for name in allowed.DATA_OF
}


def by_position(name, *inputs):
    return getattr(raw, name)(**dict(zip(PARAMETERS[name], inputs, strict=False)))


def elementwise(x, y):
    pairs = tf.reshape(tf.stack([x, y], -1), [-1, 2])
    found = {name: by_position(name, x) for name in OF_ONE.split()}
    found |= {name: by_position(name, pairs) for name in ("Softmax", "LogSoftmax")}
    return found | {name: by_position(name, x, y) for name in OF_TWO.split()}


def the_others(x, y):
    whole, flags = tf.cast(x * 4, tf.int32), x > y
    shape, labels = tf.shape(x), tf.argmax(y, 1)
    halves = tf.split(x, 2, 1)
    return {
        "sums": [tf.add_n([x, y, x]), tf.reduce_sum(x, 0), tf.reduce_mean(x), tf.nn.l2_loss(x)],
        "running": tf.cumsum(x, 1, exclusive=True, reverse=True),
        "extremes": [tf.reduce_max(x, 0), tf.reduce_min(x, 1), tf.argmin(whole, 1), labels],
        "logic": [flags & (x > 0), flags | (x > 0), ~flags, tf.reduce_all(flags, 0)],
        "choices": [
            tf.reduce_any(flags),
            tf.where(flags, x, y),
            by_position("Select", flags, x, y),
        ],
        "integers": [whole // 3, whole % 3, whole**2, tf.reduce_mean(whole, 0), tf.abs(whole)],
        "products": [tf.matmul(x, y, transpose_b=True), x[None] @ tf.transpose(y)[None]],
        "others": [tf.einsum("ab,cb->ac", x, y), tf.nn.bias_add(x, y[0])],
        "erf": tf.math.erf(x),
        "bias": raw.BiasAddGrad(out_backprop=x),
        "moves": [tf.concat(halves[::-1], 0), tf.stack(tf.unstack(x), 1), tf.split(x, [1, 3], 1)],
        "more": [tf.reverse(x, [1]), tf.tile(x, [2, 1]), tf.pad(x, [[1, 0], [0, 2]]), x[::-1, 1:]],
        "shapes": [tf.squeeze(tf.expand_dims(x, 1)), tf.reshape(x, [-1]), tf.fill(shape, x[0, 0])],
        "parts": [tf.slice(x, [1, 1], [2, 2]), tf.broadcast_to(x[0], [2, 4])],
        "back": raw.StridedSliceGrad(shape=[5, 4], begin=[1], end=[4], strides=[1], dy=x),
        "indexed": [tf.gather(x, labels, axis=1), tf.one_hot(whole, 3)],
        "measures": [raw.Shape(input=x), raw.Size(input=x), raw.Rank(input=x)],
        "more measures": raw.ShapeN(input=[x, y]),
        "dense": list(raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(y))),
        "sparse": list(raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)),
    }


def last_trip(compute):
    def run(xs, ys):
        found = compute(xs[0], ys[0])
        for trip in tf.range(1, xs.shape[0]):
            found = compute(xs[trip], ys[trip])
        return found

    return run


def differences(found, wanted):
    def is_same(one, other):
        return np.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True)

    pairs = {
        name: zip(*map(tf.nest.flatten, (found[name], wanted[name])), strict=True)
        for name in wanted
    }
    return [name for name in pairs if not all(itertools.starmap(is_same, pairs[name]))]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_elementwise_ops_at_the_edges(runs, dtype):
    """Against TensorFlow's graph: eagerly, oneDNN's softmax gives zeros for a row with a NaN."""
    run, row = last_trip(elementwise), np.array(EDGES, dtype)
    x, y = (tf.constant(np.stack([each] * 2)) for each in np.meshgrid(row, row))
    assert differences(compiled(run)(x, y), compiled(run, jit_compile=False)(x, y)) == []
    assert runs["finished"] == 1


def test_the_other_ops_and_that_none_is_left_out(runs):
    x, y = (tf.random.stateless_normal([2, 3, 4], [seed, 0]) for seed in (1, 2))
    twins = [compiled(last_trip(compute)) for compute in (the_others, elementwise)]
    assert differences(twins[0](x, y), last_trip(the_others)(x, y)) == []
    assert runs["finished"] == 1
    twins[1](x, y)
    take_data = {name for name, places in allowed.DATA_OF.items() if places != slice(0)}
    assert take_data - {op for twin in twins for op in graph_ops(twin)} == set()


@pytest.mark.parametrize(
    ("compute", "bad"),
    [
        (lambda x: tf.cast(tf.argmax(x), tf.float32), np.nan),
        (lambda x: tf.reduce_max(x), np.nan),
        (lambda x: tf.cast(tf.cast(x[1], tf.int32), tf.float32), 1e20),
        (lambda x: tf.cast(7 // tf.cast(x[1], tf.int32), tf.float32), -2),
        (lambda x: tf.math.erf(x[1]), np.inf),
    ],
    ids=["argmax", "max", "cast", "division", "erf"],
)
def test_where_the_two_could_differ_tensorflows_kernels_run(runs, compute, bad):
    def run(rows):
        total = 0.0
        for row in rows:
            total += compute(row)
        return total

    twin = compiled(run)
    for value in (3.0, bad):
        rows = tf.constant([[1.0, value, 2.0]] * 2)
        np.testing.assert_allclose(twin(rows), run(rows), rtol=1e-5)
    assert (runs["finished"], runs["stopped by a check"]) == (1, 1)
