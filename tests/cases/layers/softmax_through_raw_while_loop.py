"""A softmax is refined in tf.while_loop, and goes to a cross-entropy."""

import keras
import tensorflow as tf


@tf.function
def loss(x, n):
    _, p = tf.while_loop(
        lambda i, p: i < n,
        lambda i, p: (i + 1, keras.activations.softmax(x * tf.cast(i + 1, tf.float32))),
        (0, keras.activations.softmax(x)),
    )
    return keras.losses.categorical_crossentropy(tf.constant([[0.0, 1.0]]), p)


def run():
    return [loss(tf.constant([[30.0, 0.0]]), tf.constant(n)) for n in (0, 2)]
