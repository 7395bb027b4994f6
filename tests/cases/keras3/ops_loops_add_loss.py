"""Losses are added in keras.ops fori_loop, scan, while_loop and switch."""

import keras
import numpy as np
from keras import ops


class Refine(keras.layers.Layer):
    def build(self, shape):
        self.w = self.add_weight(shape=(2, 2))

    def compute_output_shape(self, shape):
        return shape

    def step(self, h):
        h = ops.tanh(h @ self.w)
        self.add_loss(0.1 * ops.mean(h**2))
        return h

    def call(self, x):
        x = ops.fori_loop(0, 3, lambda i, h: self.step(h), x)
        x, _ = ops.scan(lambda h, s: (self.step(h + s), h), x, ops.stack([x, x]))
        _, x = ops.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, self.step(h)), (0, x))
        index = ops.cast(ops.sum(x) > 0, "int32")
        return ops.switch(index, [self.step, lambda h: h * 2], x)


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((2,)), Refine()])
    model.compile("sgd", "mse")
    x = np.random.randn(8, 2).astype("float32")
    history = model.fit(x, x, 4, 2, 0, shuffle=False)
    return history.history, model.get_weights(), model.losses
