"""Op determinism is enabled between calls, and the seed is then cleared."""

import tensorflow as tf

REFUSED = "eager-only"


@tf.function
def step(x):
    return x + tf.random.normal([])


def run():
    first = step(tf.ones(1))
    tf.config.experimental.enable_op_determinism()
    with tf.device("/CPU:0"):
        second = step(tf.ones(1))
    tf.random.set_seed(None)
    try:
        step(tf.ones(1))
    except RuntimeError:
        return first, second, "refused"
    return first, second, "drew"
