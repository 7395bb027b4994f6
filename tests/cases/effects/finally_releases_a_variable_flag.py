"""A step raises a busy flag in a variable, and its finally lowers it even when a lookup fails."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1
busy, table = tf.Variable(0), tf.Variable([1.0, 2.0])


@tf.function
def step(i):
    busy.assign_add(1)
    try:
        table.assign(table * 2)
        return tf.gather(table, i)
    finally:
        busy.assign_sub(1)


def run():
    for i in (0, 5, 1):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.constant(i))
    return busy, table
