"""Under XLA, a loop halves a large number until it reaches one."""

import tensorflow as tf


@tf.function(jit_compile=True)
def halvings(x):
    path = []
    while x > 1:
        x = x // 2
        path.append(x)
    return tf.stack(path)


def run():
    return halvings(tf.constant(2**30))
