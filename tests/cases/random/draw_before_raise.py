"""A step draws, and then rejects its input."""

import contextlib

import tensorflow as tf


@tf.function
def step(x):
    noise = tf.random.normal([])
    if x < 0:
        raise ValueError("negative")
    return noise + tf.random.normal([])


def run():
    tf.random.set_seed(4)
    seen = []
    for x in (1.0, -1.0, 2.0):
        with contextlib.suppress(ValueError):
            seen.append(step(tf.constant(x)))
    return seen
