"""Training steps in both Kerases: a cell that adds a loss, and an ordinary deep model."""

import contextlib
import functools
import importlib
import importlib.util

import numpy as np
import tensorflow as tf
from harness import BASELINE, Workload

import inscope

STEPS, BATCH, UNITS = 200, 16, 32


def _cell(keras, carries_loss):
    class Cell(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.state_size = [UNITS, 1] if carries_loss else [UNITS]
            self.output_size = UNITS

        def build(self, input_shape):
            start = keras.initializers.RandomNormal(stddev=0.1, seed=1)
            self.kernel = self.add_weight(
                shape=(2 * UNITS, UNITS), initializer=start, name="kernel"
            )

        def call(self, inputs, states):
            hidden = tf.tanh(tf.concat([inputs, states[0]], 1) @ self.kernel)
            penalty = 1e-3 * tf.reduce_mean(hidden**2)
            if carries_loss:
                return hidden, [hidden, states[1] + penalty]
            self.add_loss(penalty)
            return hidden, [hidden]

    return Cell()


def _recurrent_model(keras, carries_loss):
    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.rnn = keras.layers.RNN(_cell(keras, carries_loss), return_state=True)

        def call(self, inputs):
            output, *states = self.rnn(inputs)
            if carries_loss:
                self.add_loss(states[1][0, 0])
            return output

    return Model()


def ordinary(keras, depth, mode):
    start = keras.initializers.Identity()
    layers = [keras.layers.Dense(UNITS, "tanh", kernel_initializer=start) for _ in range(depth)]
    model = keras.Sequential([keras.Input((UNITS,)), *layers])
    return _training(model, keras, (BATCH, UNITS), mode)


def _training(model, keras, shape, mode):
    """One step of `fit`: its compiled function, on an iterator that never ends."""
    x = np.random.default_rng(0).normal(size=shape).astype("float32")
    x[..., 0, :] *= x.ndim == 2  # The RNN's extra call of its cell then adds no loss.
    batch = x, np.zeros((BATCH, UNITS), "float32")
    iterator = iter(tf.data.Dataset.from_tensors(batch).repeat())
    model(x)
    context = (lambda: inscope.enable(strict=True)) if mode == "inscope" else contextlib.nullcontext
    with context():
        model.compile(keras.optimizers.SGD(1e-3), "mse", run_eagerly=mode == "eager")
    model.make_train_function()

    def step():
        return model.train_function(iterator)["loss"]

    step.context = context
    return step


def recurrent(keras, mode):
    model = _recurrent_model(keras, carries_loss=mode == BASELINE)
    return _training(model, keras, (BATCH, STEPS, UNITS), mode)


def workloads():
    for package in filter(importlib.util.find_spec, ("keras", "tf_keras")):
        keras = importlib.import_module(package)
        name = "Keras 2" if keras.__version__.startswith("2") else "Keras 3"
        modes = (BASELINE, "inscope", "eager")
        cells = {mode: functools.partial(recurrent, keras, mode) for mode in modes}
        yield Workload(f"cell with add_loss, {name}", cells, 0.35, warm_calls=300)
        for depth in (10, 200):
            plain = {mode: functools.partial(ordinary, keras, depth, mode) for mode in modes[:2]}
            yield Workload(f"ordinary {depth}-layer model, {name}", plain, 1.02)
