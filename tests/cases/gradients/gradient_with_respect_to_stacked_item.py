"""The gradient is asked for with respect to the first state and a value made in a branch."""

import tensorflow as tf

REFUSED = "eager-only"


@tf.function
def saliency(w, n):
    with tf.GradientTape() as tape:
        h, states = tf.constant(1.0), []
        for _ in tf.range(n):
            h = tf.tanh(w * h)
            states.append(h)
        if h > 0:
            inner = h * 2
            loss = inner**2
        else:
            inner = h * 3
            loss = inner**3
    return tape.gradient(loss, [states[0], inner])


def run():
    return [saliency(tf.Variable(w), tf.constant(3)) for w in (1.3, -1.3)]
