"""A cell asserts that its state is finite, and adds a loss only when it is large."""

import keras
import numpy as np
import tensorflow as tf


class Cell(keras.layers.Layer):
    state_size = 2
    output_size = 2

    def build(self, s):
        self.w = self.add_weight(name="w", shape=(4, 2))
        self.built = True

    def call(self, x, s):
        h = tf.concat([x, s[0]], -1) @ self.w
        assert tf.reduce_all(tf.math.is_finite(h)), "not finite"
        n = tf.norm(h)
        if n > 1.0:
            self.add_loss(0.1 * (n - 1))
            h = h / n
        return h, [h]


class M(keras.Model):
    def __init__(self):
        super().__init__()
        self.r = keras.layers.RNN(Cell())

    def call(self, x):
        return self.r(x)


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(5, 4, 2).astype("float32")
    m = M()
    m(x)
    m.compile("sgd", "mse")
    return m.fit(
        x, x[:, 0], batch_size=3, epochs=2, shuffle=False, verbose=0
    ).history, m.get_weights()
