"""A replay buffer's scatter is out of range, so its size must not advance."""

import tensorflow as tf

EAGER_CALLS = 1
buffer, size = tf.Variable(tf.zeros([2])), tf.Variable(0)


@tf.function
def add(x):
    buffer.scatter_nd_update([[size]], [x])
    size.assign_add(1)


def run():
    full = 0
    for x in (1.0, 2.0, 3.0, 4.0):
        try:
            add(tf.constant(x))
        except tf.errors.InvalidArgumentError:
            full += 1
    return full, size, buffer
