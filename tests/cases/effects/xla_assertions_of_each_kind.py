"""A step that is compiled by XLA checks its input in three ways before it adds it."""

import contextlib

import numpy as np
import tensorflow as tf

EAGER_CALLS = 3
total, state = tf.Variable(0.0), {"tried": 0}


@tf.function(jit_compile=True)
def step(x):
    state["tried"] += 1
    tf.debugging.assert_all_finite(x, "x")
    tf.debugging.assert_less(x, 10.0)
    tf.debugging.Assert(x > -10.0, [x])
    total.assign_add(x)


def run():
    for x in (1.0, np.nan, 20.0, -20.0, 2.0):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.constant(x))
    return total, state
