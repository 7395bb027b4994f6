"""The first use of several gradients that a loop of no trips would not have is one op."""

import tensorflow as tf

weights = [tf.Variable(0.1 * n) for n in range(1, 6)]


@tf.function
def summary(trips):
    with tf.GradientTape() as tape:
        state = tf.constant(1.0)
        for _ in tf.range(trips):
            for weight in weights:
                state = tf.sin(state + weight)
    gradients = tape.gradient(state, weights)
    return tf.stack(gradients), tf.map_fn(lambda x: x * gradients[0], tf.ones(2))


def run():
    return [summary(tf.constant(trips)) for trips in (2, 1)]
