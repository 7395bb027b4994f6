"""A set_shape states the wrong size."""

import tensorflow as tf

EAGER_CALLS = 1


@tf.function
def first_two(x):
    kept = x[x > 0]
    kept.set_shape([2])
    return tf.reduce_sum(kept)


def run():
    found = []
    for v in ([1, 1, 0], [1, 1, 1]):
        try:
            found.append(first_two(tf.constant(v)))
        except (ValueError, tf.errors.InvalidArgumentError):
            found.append("failed")
    return found
