"""A layer is applied to each step of sequences of many lengths."""

import keras
import tensorflow as tf


def run():
    keras.utils.set_random_seed(0)
    layer = keras.layers.TimeDistributed(keras.layers.Dense(2))
    layer.build((None, None, 3))

    @tf.function(reduce_retracing=True)
    def step(x):
        with tf.GradientTape() as tape:
            y = layer(x)
        return y, tape.gradient(y, layer.weights)

    return [step(tf.random.normal([2, length, 3])) for length in (1, 3, 4, 5)]
