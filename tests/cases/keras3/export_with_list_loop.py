"""A layer that collects a list in a tensor loop is trained, exported and served."""

import tempfile

import keras
import numpy as np
import tensorflow as tf
from keras import ops


class Smooth(keras.layers.Layer):
    def build(self, shape):
        self.decay = self.add_weight(shape=(), initializer=keras.initializers.Constant(0.5))

    def call(self, x):
        state, outputs = x[:, 0], []
        for t in tf.range(tf.shape(x)[1]):
            state = self.decay * state + x[:, t]
            outputs.append(state)
        self.last = state
        return ops.stack(outputs, axis=1)

    def compute_output_shape(self, shape):
        return shape


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, 2)), Smooth(), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    x = np.random.randn(4, 3, 2).astype("float32")
    model.fit(x, x[..., :1], epochs=2, shuffle=False, verbose=0)
    expected = model.predict(x, verbose=0)
    if tf.config.functions_run_eagerly():
        return expected, expected
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, verbose=False)
        loaded = tf.saved_model.load(folder)
    return expected, loaded.serve(x).numpy()
