"""A step catches any exception from a numeric check, and gives zeros instead."""

import tensorflow as tf

EAGER_CALLS = 1


@tf.function
def cleaned(x):
    try:
        return tf.debugging.check_numerics(x, "not finite")
    except Exception:
        return tf.zeros_like(x)


def run():
    return [cleaned(tf.constant(x)) for x in (1.0, float("nan"), 2.0)]
