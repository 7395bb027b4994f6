"""A step takes a batch, counts it, and then fails a check."""

import contextlib

import numpy as np
import tensorflow as tf

EAGER_CALLS = 1


def run():
    batches = iter(tf.data.Dataset.from_tensor_slices([1.0, np.nan, 2.0]))
    w, seen = tf.Variable(0.0), {"n": 0}

    @tf.function
    def step():
        x = next(batches)
        seen["n"] += 1
        w.assign_add(tf.debugging.check_numerics(x, "bad"))

    for _ in range(3):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step()
    return w, seen
