"""A loop keeps the best candidate by loss; a worse candidate has an infinite loss."""

import tensorflow as tf

w = tf.Variable(0.5)


@tf.function
def f(xs):
    with tf.GradientTape() as t:
        best = min([-tf.math.log(w * x) for x in tf.unstack(xs)])
    return t.gradient(best, w)


def run():
    return f(tf.constant([0.0, 1.0, 2.0]))
