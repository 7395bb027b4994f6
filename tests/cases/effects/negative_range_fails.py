"""A loop over a range with a negative limit fails before the counter advances."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1
count = tf.Variable(0)


@tf.function
def step(n):
    for _ in tf.range(n):
        count.assign_add(1)
    count.assign_add(10)


def run():
    for n in (2, -1, 1):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.constant(n))
    return count
