"""A raise under a tensor condition comes before a variable update and passes a finally."""

import numpy as np
import tensorflow as tf

EAGER_CALLS = 1

w, state = tf.Variable(0.0), {"closed": 0, "applied": 0}


@tf.function
def inner(g):
    if tf.math.is_nan(g):
        raise FloatingPointError("bad gradient") from None
    return g * 2


@tf.function
def apply(g):
    try:
        w.assign_add(inner(g))
        state["applied"] += 1
    finally:
        state["closed"] += 1


def run():
    errors = 0
    for g in (1.0, np.nan, 2.0):
        try:
            apply(tf.constant(g))
        except FloatingPointError:
            errors += 1
    return w, state, errors
