"""Warnings are errors, and a step warns before it updates a variable and a counter."""

import contextlib
import warnings

import tensorflow as tf

weight, state = tf.Variable(0.0), {"steps": 0}


@tf.function
def step(x):
    if x > 10:
        warnings.warn("input is too large", RuntimeWarning)
    weight.assign_add(x)
    state["steps"] += 1


def run():
    warnings.simplefilter("error", RuntimeWarning)
    for x in (1.0, 50.0, 2.0):
        with contextlib.suppress(RuntimeWarning):
            step(tf.constant(x))
    return weight, state
