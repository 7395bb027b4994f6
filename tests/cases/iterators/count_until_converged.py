"""An endless itertools.count loop ends by a tensor test, and so does a long Python range."""

import itertools

import tensorflow as tf


@tf.function
def fixed_point(x):
    y = x
    for i in itertools.count(1):
        new = tf.cos(x)
        if tf.abs(new - x) < 1e-3:
            break
        x = new
    for j in range(1000):
        y = y / 2
        if y < 0.01:
            break
    return x, i, y, j


def run():
    return [fixed_point(tf.constant(x)) for x in (1.0, 0.7390, 30.0)]
