"""A loop remembers the layer that it used last, in the call that builds that layer."""

import keras
import tensorflow as tf

layer = keras.layers.Dense(1, kernel_initializer="ones")


@tf.function
def chain(x, count):
    previous = None
    for _ in tf.range(count):
        x = layer(x) + (10.0 if previous is None else 1.0)
        previous = layer
    return x


def run():
    return [chain(tf.ones([1, 1]), tf.constant(count)) for count in (3, 2)]
