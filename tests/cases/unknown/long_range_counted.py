"""A step counts the items of a range that is longer than a million."""

import tensorflow as tf

REFUSED = "unrolling"


@tf.function
def scaled(x):
    return x * len(list(range(1_000_005)))


def run():
    return scaled(tf.constant(1))
