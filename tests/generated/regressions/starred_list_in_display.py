"""A list of run-time length is unpacked into a list display."""

import tensorflow as tf


@tf.function
def main(x, n):
    items = [x * 2.0 for _ in tf.range(n)]
    return tf.add_n([x, *items])


def state():
    return []


def drive(call):
    for n in (2, 0):
        call(main, tf.constant(1.0), tf.constant(n))
