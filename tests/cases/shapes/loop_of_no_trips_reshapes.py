"""A loop that needs a full batch makes no trip on a short one."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None])])
def step(x):
    total = 0.0
    for _ in range(x.shape[0] // 3):
        total += tf.reduce_sum(tf.reshape(x, [3]))
    if total > 100:
        total = tf.abs(total)
    return total, x.shape[0] + 0.0, tf.zeros_like(x)


def run():
    return [(a, float(b), c) for a, b, c in (step(tf.ones(n)) for n in (3, 2))]
