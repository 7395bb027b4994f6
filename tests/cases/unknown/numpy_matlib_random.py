"""Noise is drawn with numpy.matlib.rand."""

import numpy.matlib
import tensorflow as tf

REFUSED = "unknown-call"


def run():
    @tf.function
    def noisy(x):
        return x * float(numpy.matlib.rand(1)[0, 0])

    return [noisy(tf.constant(1.0)) for _ in range(3)]
