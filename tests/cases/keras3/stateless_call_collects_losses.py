"""stateless_call returns the losses of a cell inside a compiled function."""

import keras
import tensorflow as tf
from keras import ops

REFUSED = "unknown-call"


class Cell(keras.layers.SimpleRNNCell):
    def call(self, x, states, training=False):
        h, states = super().call(x, states, training)
        self.add_loss(ops.mean(h**2))
        return h, states


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, 2)), keras.layers.RNN(Cell(2))])

    @tf.function
    def evaluate(weights, x):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            y, _, losses = model.stateless_call(
                weights, model.non_trainable_variables, x, return_losses=True
            )
            total = ops.sum(losses)
        return y, losses, tape.gradient(total, weights)

    weights = [tf.constant(w) for w in model.get_weights()]
    return [evaluate(weights, tf.ones((1, n, 2))) for n in (3, 2)]
