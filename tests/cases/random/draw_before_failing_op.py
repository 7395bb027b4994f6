"""A step draws, and then fails on a bad index."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1


@tf.function
def step(index):
    noise = tf.random.normal([3])
    return tf.gather(noise, index) + tf.random.normal([])


def run():
    tf.random.set_seed(1)
    seen = []
    for index in (0, 7, 1):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            seen.append(step(tf.constant(index)))
    return seen
