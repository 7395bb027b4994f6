"""Sequences of any length are padded to a multiple of four and cut in blocks."""

import tensorflow as tf

MAX_TRACES = 1


@tf.function(input_signature=[tf.TensorSpec([None, 2])])
def blocks(x):
    length, width = x.shape
    if length % 4:
        x = tf.pad(x, [[0, 4 - length % 4], [0, 0]])
    return tf.reshape(x, (x.shape[0] // 4, 4, width)) / length**0.5, f"{x.shape}"


def run():
    return [blocks(tf.ones([n, 2])) for n in (3, 4, 9)]
