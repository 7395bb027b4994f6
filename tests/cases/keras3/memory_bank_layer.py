"""A layer keeps a queue of past features as a tensor on self and contrasts against it."""

import keras
import numpy as np
from keras import ops

MAX_TRACES = 14


class Bank(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.memory = None

    def call(self, x, training=False):
        if training:
            if self.memory is None:
                self.memory = ops.stop_gradient(x)
            else:
                self.add_loss(0.1 * ops.mean(ops.logsumexp(x @ ops.transpose(self.memory), -1)))
                self.memory = ops.concatenate([self.memory, ops.stop_gradient(x)])[-25:]
        return x


def run():
    keras.utils.set_random_seed(0)
    bank = Bank()
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2), bank])
    model.compile("sgd", "mse")
    x = np.random.randn(21, 2).astype("float32")
    return model.fit(x, x, 2, 2, 0, shuffle=False).history, bank.memory
