"""Random nests of v1 control flow give what the v1 runtime gives, gradients included."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import inscope
from tf1.support import (
    assert_close,
    check_against_v1,
    derivatives,
    export,
    floats,
    loss_of,
    v1,
    v1_graph,
    weights,
)

# An expression maps a [batch, 3] tensor to another. Each is a tuple: a method, then its arguments.
LEAVES = st.sampled_from(["dense", "scale", "mix", "constant", "same", "embed", "stop"]).map(
    lambda name: (name,)
)
PREDICATES = st.sampled_from(["flag", "data", "count"])


def _extend(inner):
    return st.one_of(
        st.tuples(st.sampled_from(["chain", "add"]), inner, inner),
        st.tuples(st.just("cond"), PREDICATES, inner, inner),
        st.tuples(st.just("case"), inner, inner),
        st.tuples(st.sampled_from(["loop", "grow", "collect", "scan", "rows"]), inner),
        st.tuples(st.just("loop"), inner, st.booleans()),
    )


EXPRESSIONS = st.recursive(LEAVES, _extend, max_leaves=5).filter(lambda tree: len(tree) > 1)
FEEDS = [
    {"x": floats(2, 3), "n": np.int32(2), "flag": True},
    {"x": -floats(1, 3), "n": np.int32(3), "flag": False},
    {"x": floats(3, 3) + 0.5, "n": np.int32(0), "flag": True},
]
SETTINGS = {"deadline": None, "derandomize": True, "suppress_health_check": list(HealthCheck)}


class Builder:
    def __init__(self, resource, functional):
        # The reference is itself wrong when a While in a v1 graph returns an argument as it is.
        self.handed_on = tf.identity if functional else lambda h: h
        self.x = v1.placeholder(tf.float32, [None, 3], name="x")
        self.n = v1.placeholder(tf.int32, [], name="n")
        self.flag = v1.placeholder(tf.bool, [], name="flag")
        self.kernel = weights("kernel", 3, 3, resource=resource)
        self.gain = weights("gain", 3, resource=resource)
        self.inputs = {"x": self.x, "n": self.n, "flag": self.flag}

    def __call__(self, tree, h):
        result = getattr(self, tree[0])(h, *tree[1:])
        result.set_shape([None, 3])
        return result

    def dense(self, h):
        return tf.tanh(tf.matmul(h, self.kernel))

    def scale(self, h):
        return h * self.gain

    def mix(self, h):
        return tf.sin(h + tf.reduce_mean(self.x, 0))

    def constant(self, h):
        return tf.ones_like(h) * 0.25

    def same(self, h):
        return h

    def embed(self, h):
        # The reference fails on a sparse gradient that leaves a loop of no trips.
        return h * tf.gather(self.kernel * 2, [self.n % 3])

    def stop(self, h):
        return h * tf.stop_gradient(tf.cos(h))

    def chain(self, h, first, second):
        return self(second, self(first, h))

    def add(self, h, first, second):
        return self(first, h) + self(second, h)

    def cond(self, h, kind, first, second):
        tests = {"flag": self.flag, "data": tf.reduce_sum(h) > 0.123, "count": self.n > 2}
        return v1.cond(tests[kind], lambda: self(first, h), lambda: self(second, h))

    def case(self, h, first, second):
        pairs = [(self.n < 1, lambda: self(first, h)), (self.n < 3, lambda: self(second, h))]
        return v1.case(pairs, default=lambda: -h)

    def loop(self, h, body, back_prop=True):
        def trip(i, h, before):
            return i + 1, self(body, h) + 0.5 * before, self.handed_on(h)

        h = v1.while_loop(lambda i, *_: i < self.n, trip, [0, h, h], back_prop=back_prop)[1]
        # Eager execution ignores `back_prop`.
        return tf.stop_gradient(h) if tf.executing_eagerly() and not back_prop else h

    def grow(self, h, body):
        def trip(i, rows):
            return i + 1, tf.concat([rows, self(body, rows[-1:])], 0)

        shapes = [tf.TensorShape([]), tf.TensorShape([None, 3])]
        _, rows = v1.while_loop(lambda i, _: i < self.n, trip, [0, tf.ones([1, 3]) * h[0]], shapes)
        return h + tf.reduce_mean(rows, 0)

    def collect(self, h, body):
        def trip(i, history):
            return i + 1, history.write(i + 1, self(body, history.read(i)))

        start = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).write(0, h)
        _, history = v1.while_loop(lambda i, _: i < self.n, trip, [0, start])
        return tf.reduce_mean(history.stack(), 0)

    def scan(self, h, body):
        return v1.scan(lambda total, each: self(body, total) + each, tf.stack([h, -h / 2]), h)[-1]

    def rows(self, h, body):
        return v1.map_fn(lambda row: self(body, row[None])[0], h)


def check(tree, resource, functional=False, gradient_as_output=False):
    def build():
        builder = Builder(resource, functional)
        outputs = {"y": builder(tree, builder.x) + builder.x}
        if gradient_as_output:
            outputs["slope"] = tf.convert_to_tensor(tf.gradients(loss_of(outputs), builder.x)[0])
        return builder.inputs, outputs

    with tempfile.TemporaryDirectory() as folder:
        check_against_v1(Path(folder), build, FEEDS, not gradient_as_output, functional)


@settings(max_examples=15, **SETTINGS)
@given(EXPRESSIONS, st.booleans())
def test_outputs_and_gradients(tree, resource):
    check(tree, resource)


def check_second_order(tree, resource):
    """TensorFlow 1 has no second derivative of a loop, so the reference is eager execution."""
    with tempfile.TemporaryDirectory() as folder:
        with v1_graph():
            builder = Builder(resource, functional=False)
            export(Path(folder, "m"), builder.inputs, {"y": builder(tree, builder.x) + builder.x})
        model = inscope.load_v1(Path(folder, "m"))
    builder.kernel, builder.gain = model.variables

    def converted():
        return model.signatures["serving_default"](x=builder.x, n=builder.n, flag=builder.flag)["y"]

    for feed in FEEDS:
        builder.x, builder.n, builder.flag = map(tf.constant, feed.values())
        sources = [builder.x, *model.variables]
        actual = derivatives(converted, sources)
        expected = derivatives(lambda: builder(tree, builder.x) + builder.x, sources)
        for each, wanted in zip(actual, expected, strict=True):
            assert_close(each, tf.convert_to_tensor(wanted))


@settings(max_examples=6, **SETTINGS)
@given(EXPRESSIONS, st.booleans())
def test_a_gradient_as_an_output(tree, resource):
    check(tree, resource, gradient_as_output=True)


@settings(max_examples=4, **SETTINGS)
@given(EXPRESSIONS)
def test_functional_control_flow(tree):
    check(tree, resource=True, functional=True)


@settings(max_examples=4, **SETTINGS)
@given(EXPRESSIONS, st.booleans())
def test_second_order(tree, resource):
    check_second_order(tree, resource)
