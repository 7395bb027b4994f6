"""Run-length encoding raises the last count in place."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
def encode(xs):
    values, counts = [], []
    for x in xs:
        if values and values[-1] == x:
            counts[-1] += 1
        else:
            values.append(x)
            counts.append(1)
    return values, tf.constant(0) + sum(counts), tf.stack(counts)


def run():
    return [encode(tf.constant(xs)) for xs in ([1, 1, 2, 3, 3, 3], [7], [2, 1, 2])]
