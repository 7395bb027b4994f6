"""An RNN inside a cell and a nested model both add losses."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


class Inner(keras.layers.SimpleRNNCell):
    def call(self, x, states, training=None):
        h, states = super().call(x, states, training)
        self.add_loss(0.1 * tf.reduce_mean(h**2))
        return h, states


class Outer(keras.layers.Layer):
    state_size = 2

    def __init__(self):
        super().__init__()
        self.words = keras.layers.RNN(Inner(2))

    def call(self, x, states):
        h = self.words(tf.reshape(x, [-1, 2, 2]), initial_state=states[0])
        self.add_loss(0.2 * tf.reduce_mean(tf.abs(h)))
        return h, [h]


def run():
    keras.utils.set_random_seed(0)
    body = keras.Sequential([keras.Input((3, 4)), keras.layers.RNN(Outer())])
    inputs = keras.Input((3, 4))
    model = keras.Model(inputs, body(inputs) - body(inputs[:, ::-1]))
    model.compile("sgd", "mse")
    x = np.random.randn(4, 3, 4).astype("float32")
    history = model.fit(x, x[:, 0, :2], 2, 2, 0, shuffle=False)
    return history.history, model.get_weights(), len(model.losses)
