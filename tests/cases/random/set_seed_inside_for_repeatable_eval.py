"""An evaluation resets the seed at its start, so that each call draws the same noise."""

import tensorflow as tf


@tf.function
def evaluate(x):
    tf.random.set_seed(7)
    return x + tf.random.normal([3])


def run():
    results = [evaluate(tf.zeros(3)) for _ in range(3)]
    return [bool(tf.reduce_all(result == results[0])) for result in results]
