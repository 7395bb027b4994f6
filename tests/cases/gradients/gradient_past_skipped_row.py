"""One output of unstack feeds only an untaken arm, the other feeds the loss."""

import tensorflow as tf


def run():
    v = tf.Variable([0.0, 2.0])

    @tf.function
    def f(c):
        with tf.GradientTape() as t:
            a, b = tf.unstack(v * 1.0)
            r = tf.math.log(a)
            loss = b * b
            if c:
                loss += r
        return t.gradient(loss, v)

    return f(tf.constant(False))
