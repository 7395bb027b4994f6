"""A step takes a default at the end of its data, and then checks."""

import contextlib

import numpy as np
import tensorflow as tf

EAGER_CALLS = 2


def run():
    batches, state = iter(tf.data.Dataset.from_tensor_slices([1.0, np.nan])), {"n": 0}

    @tf.function
    def step():
        x = next(batches, tf.constant(0.0))
        state["n"] += 1
        return tf.debugging.check_numerics(x, "x")

    for _ in range(3):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step()
    return state
