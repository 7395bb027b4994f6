"""A loss is checked with raise after a loop with break, and then differentiated."""

import tensorflow as tf

w = tf.Variable(0.9)


@tf.function
def f(xs):
    with tf.GradientTape() as tape:
        h = 0.0
        for x in xs:
            h = tf.tanh(w * h + x)
            if h > 0.95:
                break
        loss = h * h
    if tf.math.is_nan(loss):
        raise ValueError("nan")
    w.assign_sub(0.1 * tape.gradient(loss, w))
    return loss


def run():
    return [f(tf.constant([0.1, 0.5, 2.0, 1.0])) for _ in range(2)], w
