"""The indices of a sparse gradient from a branch are added to an int32 tensor."""

import numpy as np
import tensorflow as tf


def run():
    E = tf.Variable(np.random.randn(6, 3).astype("float32"))

    @tf.function
    def f(i):
        with tf.GradientTape() as t:
            h = tf.gather(E, [0])
            if i > 0:
                h = h * tf.gather(E, [i])
        g = t.gradient(h, E)
        return tf.reduce_sum(tf.gather(tf.range(6), g.indices) + g.indices)

    return f(tf.constant(2))
