"""An XLA while loop with a Python counter as its bound collects states."""

import tensorflow as tf


@tf.function(jit_compile=True)
def relax(x):
    i, states = 0, []
    while i < 8 and tf.reduce_max(x) > 0.1:
        x = x * 0.5
        states.append(x)
        i += 1
    return tf.reduce_sum(tf.stack(states), 0), i


def run():
    return [relax(tf.constant([v, 0.0])) for v in (1.0, 900.0, 0.3)]
