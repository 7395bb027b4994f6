"""Which loops go to XLA, and when."""

import importlib
import importlib.util
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from support import compiled, fates_of_loops
from tensorflow.python.ops import control_flow_util

import inscope
from inscope._xla import hot

KERASES = list(filter(importlib.util.find_spec, ("keras", "tf_keras")))
V2_CONTROL_FLOW = control_flow_util, "ENABLE_CONTROL_FLOW_V2"
IS_OFF = "not under XLA: `jit_compile` is False"


def decay(x, trips):
    for _ in tf.range(trips):
        x = tf.tanh(x) + 0.1
    return x


def test_a_loop_goes_once_its_counts_are_high_enough(monkeypatch):
    monkeypatch.setattr(hot, "HOT_OPS", 10 * hot.LEAST_OPS)
    twin, x = compiled(decay), tf.ones([2])
    for _ in range(200):
        twin(x, tf.constant(20))
    assert fates_of_loops() == {"not under XLA: it is not hot yet"}
    results = [twin(x, tf.constant(500)) for _ in range(20)]
    assert fates_of_loops() == {"under XLA"}
    np.testing.assert_allclose(results[-1], results[0], rtol=1e-5)
    (loop,) = inscope.explain(twin).functions[0].loops
    assert loop.source == "for _ in tf.range(trips):"


def test_a_loop_in_a_piece(runs):
    def step(x):
        return float(decay(x, tf.constant(50))[0])

    twin, x = inscope.compile(step, warmup=1), tf.ones([2])
    assert [twin(x) for _ in range(6)] == pytest.approx([step(x)] * 6)
    assert [loop.reason for loop in inscope.explain(twin).functions[0].loops] == ["under XLA"]
    assert runs["finished"]


def test_a_loop_of_tensorflow_1(runs, tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, mock.patch.object(*V2_CONTROL_FLOW, False):
        x = v1.placeholder(tf.float32, [None], name="x")
        _, y = v1.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * x), (0, x))
        tf.identity(y, name="y")
    assert "Enter" in {op.type for op in graph.get_operations()}
    (path := tmp_path / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    power = inscope.load_v1(path, outputs="y").signatures["serving_default"]

    @compiled
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = power(x=x)["y"]
        return tape.gradient(y, x)

    np.testing.assert_allclose(slope(tf.constant([1.0, 2.0])), [4, 32])
    assert fates_of_loops() == {"under XLA"}
    assert runs["finished"] == runs["begun"] >= 1


@pytest.mark.parametrize("is_nested", [False, True])
def test_never_under_jit_compile_false(runs, is_nested):
    inner = compiled(decay, jit_compile=False)
    outer = compiled(lambda x, trips: inner(x, trips)) if is_nested else inner
    outer(tf.ones([2]), tf.constant(3))
    assert (fates_of_loops(), runs["begun"]) == ({IS_OFF}, 0)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda x, v: x + v.assign_add(1.0), "has a state or an effect"),
        (lambda x, v: x + tf.random.stateless_normal([2], [1, tf.cast(x[0], tf.int32)]), "list"),
        (lambda x, v: tf.cast(tf.cast(x, tf.float16) * 2, tf.float32), "works on float16"),
        (lambda x, v: tf.concat([x, x], 0), "shape"),
    ],
    ids=["update", "draw", "dtype", "growth"],
)
def test_explain_says_why_a_loop_stays(runs, step, reason):
    def run(x, variable):
        for _ in tf.range(3):
            x = step(x, variable)
        return x

    found = compiled(run)(tf.ones([2]), tf.Variable(0.0))
    np.testing.assert_array_equal(found, run(tf.ones([2]), tf.Variable(0.0)))
    (fate,) = fates_of_loops()
    assert fate.startswith("not under XLA") and reason in fate
    assert runs["begun"] == 0


def test_a_loop_whose_checks_keep_failing_is_given_up(runs):
    @compiled
    def largest(rows):
        total = 0.0
        for row in rows:
            total += tf.reduce_max(row)
        return total

    for _ in range(20):
        largest(tf.constant([[np.nan]] * 2))
    assert fates_of_loops() == {"not under XLA: its checks fail too often"}
    assert runs["begun"] < 10


def fitted(package, **options):
    keras = importlib.import_module(package)
    keras.utils.set_random_seed(0)
    layers = [
        keras.layers.Embedding(9, 3, mask_zero=True),
        keras.layers.LSTM(4, return_sequences=True),
        keras.layers.GRU(4),
        keras.layers.Dense(2),
    ]
    model = keras.Sequential([keras.Input((5,), dtype="int32"), *layers])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.5), loss, **options)
    words = np.random.default_rng(0).integers(0, 9, (6, 5))
    try:
        model.fit(words, words[:, 0] % 2, batch_size=3, shuffle=False, verbose=0)
    finally:
        tf.random.set_seed(None)
    return model.get_weights()


@pytest.mark.parametrize("package", KERASES)
def test_keras_recurrent_layers_in_fit(runs, strict, package):
    for found, wanted in zip(fitted(package), fitted(package, run_eagerly=True), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-5)
    assert fates_of_loops() == {"under XLA"}
    assert runs["finished"] == runs["begun"] >= 2


@pytest.mark.parametrize("package", KERASES)
def test_a_model_that_is_compiled_without_xla(runs, strict, package):
    keras = importlib.import_module(package)
    model = keras.Sequential([keras.Input((3, 2)), keras.layers.SimpleRNN(2)])
    model.compile("sgd", "mse", jit_compile=False)
    model.train_on_batch(np.ones((2, 3, 2)), np.ones((2, 2)))
    assert (fates_of_loops(), runs["begun"]) == ({IS_OFF}, 0)
