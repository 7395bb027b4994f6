"""A loop logs a value from an op that has no gradient."""

import tensorflow as tf

w = tf.Variable([[0.5, 0.1], [0.2, 1.0]])
log = []


@tf.function
def f(n):
    with tf.GradientTape() as t:
        h = tf.eye(2)
        for _ in tf.range(n):
            h = h @ w
            log.append(tf.linalg.lu(h)[0])
        loss = tf.reduce_sum(h)
    return t.gradient(loss, w)


def run():
    return f(tf.constant(2)), log
