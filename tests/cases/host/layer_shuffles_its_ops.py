"""An augmentation layer shuffles its list of steps with Python's random on each batch."""

import random

import keras
import numpy as np
import tensorflow as tf

REFUSED = "unknown-call"


class Pick(keras.layers.Layer):
    def compute_output_shape(self, shape):
        return shape

    def call(self, inputs, training=False):
        if not training:
            return inputs
        steps = [tf.negative, tf.tanh, tf.abs]
        random.shuffle(steps)
        return steps[0](inputs)


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(8, 3).astype("float32")
    y = x[:, :1] - x[:, 1:2]
    model = keras.Sequential([keras.Input((3,)), Pick(), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return history.history, model.get_weights()
