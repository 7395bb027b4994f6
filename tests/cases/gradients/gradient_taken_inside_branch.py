"""The loss is recorded first and its gradient is taken only under a tensor test."""

import tensorflow as tf

w = tf.Variable([1.0, 2.0])
stats = {"skipped": 0}


@tf.function
def step(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum((w * x) ** 2)
    if loss < 50.0:
        w.assign_sub(0.1 * tape.gradient(loss, w))
    else:
        stats["skipped"] += 1
    return loss


def run():
    return [step(tf.constant(x)) for x in (1.0, 9.0, 2.0)], w, stats
