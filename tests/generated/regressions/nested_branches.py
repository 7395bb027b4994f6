"""Nested branches must not wait for more threads than there are."""

import tensorflow as tf


@tf.function
def main(x):
    if x > 0:
        x = x * 2
        if x > 1:
            x = x * 2
            if x > 2:
                x = x * 2
    return x


def state():
    return []


def drive(call):
    call(main, tf.constant(9.0))
