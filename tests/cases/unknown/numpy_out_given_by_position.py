"""A NumPy function that is no ufunc gets its output array as a positional argument."""

import numpy as np
import tensorflow as tf

REFUSED = "unknown-call"


def run():
    decay = np.eye(2) * 0.5
    state = np.array([8.0, 4.0])

    @tf.function
    def step(x):
        np.dot(decay, state, state)
        return x * float(state.sum())

    return [step(tf.constant(1.0)) for _ in range(3)], state
