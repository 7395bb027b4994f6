"""An optimizer leaves alone a variable whose gradient a tensor makes None, in one graph."""

import importlib

import pytest
import tensorflow as tf
from support import assert_close, compiled

import inscope

KERAS_2 = "keras" if tf.__version__.startswith("2.15") else "tf_keras"


def _third(make):
    keras = pytest.importorskip("keras", minversion="3")
    return make(keras.optimizers)


def _second(make):
    return make(importlib.import_module(KERAS_2))


OPTIMIZERS = {
    "3 clipped": lambda: _third(lambda o: o.AdamW(0.1, 0.5, global_clipnorm=1.0)),
    "3 averaged": lambda: _third(lambda o: o.Nadam(0.1, use_ema=True, ema_overwrite_frequency=2)),
    "3 accumulating": lambda: _third(lambda o: o.SGD(0.1, 0.9, gradient_accumulation_steps=2)),
    "3 scaled": lambda: _third(lambda o: o.LossScaleOptimizer(o.Adam(0.1), initial_scale=2.0)),
    "2 clipped": lambda: _second(lambda k: k.optimizers.AdamW(0.1, 0.5, clipnorm=1.0)),
    "2 legacy": lambda: _second(lambda k: k.optimizers.legacy.Adam(0.1)),
    "2 scaled": lambda: _second(
        lambda k: k.mixed_precision.LossScaleOptimizer(k.optimizers.SGD(0.1, 0.9))
    ),
}


def _trained(optimizer, compile_, prepare=lambda gradients: gradients):
    heads = [tf.Variable([1.0, 2.0], constraint=lambda v: v * 0.9), tf.Variable([3.0, 4.0])]
    table = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    variables = [*heads, table]

    @compile_
    def step(task):
        with tf.GradientTape() as tape:
            loss = heads[0] ** 2 if task == 0 else heads[1] * tf.gather(table, [1, 1])
        optimizer.apply_gradients(zip(prepare(tape.gradient(loss, variables)), variables))  # noqa: B905

    for task in (0, 1, 1, 0, 1):
        step(tf.constant(task))
    return variables


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_idle_variable_is_left_alone(name):
    assert_close(_trained(OPTIMIZERS[name](), compiled), _trained(OPTIMIZERS[name](), lambda f: f))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda gradients: tf.clip_by_global_norm(gradients, 0.5)[0],
        lambda gradients: [g if g is None else tf.clip_by_norm(g, 0.5) for g in gradients],
    ],
    ids=["by their global norm", "one by one"],
)
def test_gradients_that_are_clipped_first(prepare):
    make = OPTIMIZERS["2 legacy"]
    assert_close(_trained(make(), compiled, prepare), _trained(make(), lambda f: f, prepare))


def test_keras_2_fits_a_model_that_routes_each_batch():
    keras = importlib.import_module(KERAS_2)

    class Routed(keras.Model):
        def __init__(self):
            super().__init__()
            self.experts = [self.add_weight(f"e{n}", [2], initializer="ones") for n in range(2)]

        def call(self, x):
            return x * self.experts[0] if tf.reduce_mean(x) > 0 else x * self.experts[1]

    def fitted(eagerly):
        model, x = Routed(), tf.constant([[1.0, 2], [2, 1], [-1, -2], [-2, -3]])
        model.compile(keras.optimizers.Adam(0.1), "mse", run_eagerly=eagerly)
        model.fit(x, 3 * x, batch_size=2, epochs=2, shuffle=False, verbose=0)
        return model.get_weights()

    with inscope.enable(strict=True):
        found = fitted(False)
    assert_close(found, fitted(True))
