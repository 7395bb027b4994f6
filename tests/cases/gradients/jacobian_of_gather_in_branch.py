"""A jacobian through a loop that gathers a row on some trips only."""

import numpy as np
import tensorflow as tf


def run():
    E = tf.Variable(np.random.randn(6, 3).astype("float32"))

    @tf.function
    def f(ids):
        with tf.GradientTape() as t:
            h = tf.zeros([3])
            for i in ids:
                if i > 1:
                    h = tf.tanh(h + tf.gather(E, i))
        return t.jacobian(h, E)

    return f(tf.constant([1, 2, 3]))
