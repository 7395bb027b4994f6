"""A decoder under jit_compile records attention maps and adds a loss under a tensor test."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops


class Reader(keras.layers.Layer):
    def build(self, shape):
        self.query = self.add_weight(shape=(2,), initializer="ones")
        self.maps = []

    def compute_output_shape(self, shape):
        return shape[0], shape[2]

    def call(self, x):
        self.maps, h = [], x[:, 0] * self.query
        for _ in tf.range(ops.shape(x)[1]):
            weights = ops.softmax(ops.einsum("btd,bd->bt", x, h))
            self.maps.append(weights)
            h = ops.einsum("bt,btd->bd", weights, x)
            if ops.max(weights) > 0.7:
                self.add_loss(0.1 * ops.max(weights))
        return h


def run():
    keras.utils.set_random_seed(0)
    reader = Reader()
    model = keras.Sequential([keras.Input((3, 2)), reader])
    model.compile("sgd", "mse", jit_compile=True)
    x = np.random.randn(6, 3, 2).astype("float32")
    history = model.fit(x, x[:, 0], 2, 2, 0, shuffle=False)
    return history.history, list(reader.maps), model.losses, model.get_weights()
