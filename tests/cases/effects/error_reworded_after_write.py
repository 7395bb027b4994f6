"""An error after an update is reworded as the program's own."""

import numpy as np
import tensorflow as tf

EAGER_CALLS = 1


def run():
    w = tf.Variable(1.0)

    @tf.function
    def step(x):
        w.assign(w * x)
        try:
            tf.debugging.assert_all_finite(w, "w")
        except tf.errors.InvalidArgumentError as error:
            raise FloatingPointError("diverged") from error

    step(tf.constant(2.0))
    try:
        step(tf.constant(np.inf))
    except FloatingPointError:
        return w
