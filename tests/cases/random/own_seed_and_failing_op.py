"""A check fails before a seeded draw, which then does not happen."""

import contextlib

import numpy as np
import tensorflow as tf

EAGER_CALLS = 2


@tf.function
def step(x):
    return tf.debugging.check_numerics(x, "bad") + tf.random.normal([2], seed=5) * tf.random.normal(
        [2], seed=5
    )


def run():
    found = []
    for v in (1.0, np.nan, 2.0, np.nan):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            found.append(step(tf.constant(v)))
    found.append(tf.random.normal([2], seed=5))
    tf.random.set_seed(0)
    return found, step(tf.constant(1.0))
