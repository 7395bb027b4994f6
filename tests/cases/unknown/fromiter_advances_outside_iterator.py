"""np.fromiter takes the next two items of an iterator on each call."""

import itertools

import numpy as np
import tensorflow as tf

REFUSED = "outside-iterator"


def run():
    stream = itertools.count()

    @tf.function
    def step(x):
        return x * np.fromiter(stream, np.float32, 2)

    return [step(tf.constant(1.0)) for _ in range(3)]
