"""A step differentiates by whatever its tape has watched, in a loop of unknown length."""

import tensorflow as tf

first, second = tf.Variable(0.5), tf.Variable(2.0)


@tf.function
def gradients(trips):
    with tf.GradientTape() as tape:
        state = first * 1
        for _ in tf.range(trips):
            state = tf.sin(state * second)
    return tape.gradient(state, tape.watched_variables())


def run():
    return [gradients(tf.constant(trips)) for trips in (2, 1)]
