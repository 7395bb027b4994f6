"""A cell's loss weight changes on each batch under jit_compile."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

MAX_TRACES = 14


class Cell(keras.layers.SimpleRNNCell):
    weight = 0.1

    def call(self, x, states, training=None):
        h, states = super().call(x, states, training)
        self.add_loss(self.weight * tf.reduce_mean(h**2))
        return h, states


class Anneal(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        self.model.layers[0].cell.weight *= 1.1


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((3, 2)), keras.layers.RNN(Cell(2))])
    model.compile(keras.optimizers.SGD(0.1, jit_compile=False), "mse", jit_compile=True)
    x = np.random.randn(40, 3, 2).astype("float32")
    return model.fit(x, x[:, 0], 2, 1, 0, [Anneal()], shuffle=False).history, model.get_weights()
