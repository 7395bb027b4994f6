"""Under np.errstate a division raises for some contents of an array and not for others."""

import numpy as np
import tensorflow as tf


def run():
    counts = np.array([3.0, 1.0])

    @tf.function
    def step(x):
        with np.errstate(divide="raise"):
            try:
                return x * float((1 / counts).sum())
            except FloatingPointError:
                return -x

    seen = []
    for first in (3.0, 0.0, 1.0, 0.0, 2.0):
        counts[0] = first
        seen.append(step(tf.constant(1.0)))
    return seen
