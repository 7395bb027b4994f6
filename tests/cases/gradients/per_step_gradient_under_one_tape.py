"""A persistent tape around a loop is asked for a gradient inside the loop."""

import tensorflow as tf


@tf.function
def per_step(w, xs):
    grads = []
    with tf.GradientTape(persistent=True) as tape:
        h = w * 2
        for x in xs:
            h = tf.sin(h + w * x)
            with tape.stop_recording():
                grads.append(tape.gradient(h, w))
    return grads


def run():
    return per_step(tf.Variable(0.4), tf.constant([1.0, 2.0, 3.0]))
