"""A step prints with tf.print and counts in Python before a check that fails."""

import contextlib

import numpy as np
import tensorflow as tf

EAGER_CALLS = 1
state = {"steps": 0}


@tf.function
def step(x):
    state["steps"] += 1
    tf.print("x is", x)
    return tf.debugging.check_numerics(x, "x")


def run():
    for x in (1.0, np.inf, 2.0):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.constant(x))
    return state
