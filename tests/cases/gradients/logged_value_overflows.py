"""A loop logs a perplexity that overflows, beside the loss."""

import tensorflow as tf

w = tf.Variable(50.0)
log = []


@tf.function
def f(xs):
    with tf.GradientTape() as t:
        total = 0.0
        for x in xs:
            loss = w * x
            log.append(tf.exp(loss))
            total += loss
    return t.gradient(total, w)


def run():
    return f(tf.constant([1.0, 2.0])), log
