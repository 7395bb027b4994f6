"""An epoch skips its short batch."""

import tensorflow as tf


@tf.function
def epoch(data):
    total = tf.constant(0, tf.int64)
    for x in data:
        if x.shape[0] < 3:
            continue
        total += tf.reduce_sum(tf.reshape(x, [3]))
    return total


def run():
    return epoch(tf.data.Dataset.range(8).batch(3))
