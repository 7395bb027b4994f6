"""A helper normalises its input with np.asarray, which is no copy, and then adds to it in place."""

import numpy as np
import tensorflow as tf


def bump(counts):
    counts = np.asarray(counts)
    counts += 1


def run():
    visits = np.zeros(3, np.float32)

    @tf.function
    def step(x):
        bump(visits)
        return x * visits.sum()

    return [step(tf.constant(1.0)) for _ in range(3)], visits
