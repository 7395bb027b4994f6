"""Shapes that change from trip to trip, or differ between branches, under what fixes them later."""

import pytest
import tensorflow as tf

import inscope
from tf1.support import assert_close, derivatives, export, floats, v1, v1_graph, weights

HEAD = floats(8, 2)


def repeat(body, start, count, shape):
    shapes = [tf.TensorShape([]), tf.TensorShape(shape)]
    _, h = v1.while_loop(lambda i, _: i < count, lambda i, h: (i + 1, body(h)), [0, start], shapes)
    return h


def widening(x, gain, n):
    def trip(h):
        return tf.sin(tf.tile(h, [1, 2]) * gain / tf.cast(tf.shape(h)[1], tf.float32))

    return repeat(trip, x, n, [2, None]) @ HEAD


def narrowing(x, gain, n):
    return repeat(lambda h: tf.sin(h[:, 1:] * gain + h[:, :1]), x, n - 1, [2, None]) @ HEAD[:1]


def broadcasting(x, gain, n):
    return repeat(lambda h: tf.sin(h * gain + HEAD[:2] + x), x[:1, :1], n, [None, None]) @ HEAD[:2]


def losing_rank(x, gain, n):
    return repeat(lambda h: tf.sin(tf.reduce_sum(h * h, 0)) * gain, x, n, None)


def unequal_branches(x, gain, n):
    return v1.cond(n > 1, lambda: tf.tile(tf.sin(x * gain), [1, 4]), lambda: x * gain) @ HEAD


@pytest.mark.parametrize(
    ("body", "width"),
    [(widening, None), (narrowing, 2), (broadcasting, 2), (losing_rank, 2), (unequal_branches, 2)],
)
def test_two_orders_of_gradient_equal_those_of_eager_execution(tmp_path, body, width):
    with v1_graph():
        x, n = v1.placeholder(tf.float32, [2, width]), v1.placeholder(tf.int32, [])
        export(tmp_path / "m", {"x": x, "n": n}, {"y": body(x, weights("gain"), n)})
    model = inscope.load_v1(tmp_path / "m")
    x, n, (gain,) = tf.constant(floats(2, 2)), tf.constant(2), model.variables

    def converted():
        return derivatives(lambda: model.signatures["serving_default"](x=x, n=n)["y"], [x, gain])

    expected = derivatives(lambda: body(x, gain, n), [x, gain])
    # Inside a function the graph optimiser also sees what comes before and after the loop.
    for actual, wanted in zip(tf.function(converted, autograph=False)(), expected, strict=True):
        assert_close(actual, wanted)
