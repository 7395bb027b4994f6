"""Grappler turns `0 + x + x` in a lowered branch into an empty tensor."""

import tensorflow as tf


@tf.function
def main(x):
    total = 0
    if x > 0:
        total = total + x + x
    return total


def state():
    return []


def drive(call):
    call(main, tf.constant(0.5))
