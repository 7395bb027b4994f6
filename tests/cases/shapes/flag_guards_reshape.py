"""A flag from the caller says that the batch is full."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([], tf.bool)])
def step(x, full):
    total = tf.reduce_sum(tf.reshape(x, [3])) if full else 0.0
    return total, x.shape[0] + 0.0, tf.zeros_like(x)


def run():
    return [(a, float(b), c) for a, b, c in (step(tf.ones(n), tf.constant(n == 3)) for n in (3, 2))]
