"""A layer that adds a loss is applied to each time step in fit."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


class Penalty(keras.layers.Layer):
    def call(self, x):
        self.add_loss(tf.reduce_mean(x))
        return x - tf.reduce_mean(x, 0)


def run():
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(2), keras.layers.TimeDistributed(Penalty())]
    model = keras.Sequential([keras.Input((3, 2)), *layers])
    model.compile("sgd", "mse")
    x = np.random.rand(5, 3, 2)
    return model.fit(x, x, batch_size=2, shuffle=False, verbose=0).history
