"""A layer passes its input through a SciPy style NumPy routine."""

import keras
import numpy as np
import tensorflow as tf

REFUSED = "host-read"


class Ranks(keras.layers.Layer):
    def compute_output_shape(self, shape):
        return shape

    def call(self, inputs):
        return tf.constant(inputs.numpy().argsort(-1).argsort(-1), tf.float32)


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(8, 3).astype("float32")
    y = x[:, :1] - x[:, 1:2]
    model = keras.Sequential([keras.Input((3,)), Ranks(), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return history.history, model.get_weights()
