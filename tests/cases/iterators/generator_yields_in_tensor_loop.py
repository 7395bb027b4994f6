"""A generator yields states from a tensor loop, and its caller collects them."""

import tensorflow as tf


def states(x, n):
    for t in tf.range(n):
        x = tf.tanh(x + tf.cast(t, tf.float32))
        yield x


@tf.function
def collect(x, n):
    total = 0.0
    for i, state in enumerate(states(x, n)):
        total += state * i
    return tf.stack(list(states(x, n))), total


def run():
    return [collect(tf.constant([0.1, -2.0]), tf.constant(n)) for n in (3, 1, 5)]
