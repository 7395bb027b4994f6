"""Saliency: gradients with respect to each hidden state that a cell loop kept."""

import tensorflow as tf

REFUSED = "run-time-list"
w = tf.Variable(0.8)


@tf.function
def f(xs):
    with tf.GradientTape() as tape:
        h, hs = tf.zeros([]), []
        for x in xs:
            h = tf.tanh(w * h + x)
            hs.append(h)
        loss = h * h
    return tape.gradient(loss, hs)


def run():
    return f(tf.constant([0.1, 0.2, 0.3]))
