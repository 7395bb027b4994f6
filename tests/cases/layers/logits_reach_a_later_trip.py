"""A loop scores the sigmoid of the trip before, but not on its first."""

import keras
import tensorflow as tf


@tf.function
def loss(x, n):
    def trip(i, p, total):
        total += tf.reduce_sum(keras.losses.binary_crossentropy(tf.zeros([1, 1]), p))
        return i + 1, keras.activations.sigmoid(x + total), total

    with tf.GradientTape() as tape:
        tape.watch(x)
        _, p, total = tf.while_loop(lambda i, *_: i < n, trip, (0, tf.ones([1, 1]), 0.0))
        total += keras.losses.binary_crossentropy(tf.zeros([1, 1]), p)
    return total, tape.gradient(total, x)


def run():
    return [loss(tf.constant([[30.0]]), tf.constant(n)) for n in (0, 1, 3)]
