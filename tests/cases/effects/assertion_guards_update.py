"""A step asserts that its loss is finite before it updates, and the caller skips a bad batch."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1
weight = tf.Variable([1.0, 2.0])


@tf.function
def step(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.sqrt(weight * x))
    gradient = tape.gradient(loss, weight)
    tf.debugging.assert_all_finite(loss, "loss")
    weight.assign_sub(0.1 * gradient)


def run():
    for x in (1.0, -1.0, 2.0):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.constant(x))
    return weight
