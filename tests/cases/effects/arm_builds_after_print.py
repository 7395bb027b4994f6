"""A step that prints takes the branch with its head only later."""

import tensorflow as tf


def run():
    tf.keras.utils.set_random_seed(0)
    head, body = tf.keras.layers.Dense(1), tf.keras.layers.Dense(2)

    @tf.function
    def step(x, extra):
        tf.print("step")
        if extra:
            x = x + head(x)
        return body(x)

    return [
        (step(tf.ones([1, 2]), tf.constant(e)), head.built) for e in (False, False, True, False)
    ]
