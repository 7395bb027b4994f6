"""Ragged and sparse values are collected in a loop and joined."""

import tensorflow as tf


@tf.function
def collect(n):
    rows, ragged, sparse = [], [], []
    for i in tf.range(1, n):
        rows.append(tf.range(i))
        ragged.append(tf.RaggedTensor.from_row_lengths(tf.range(i + 1), [1, i]))
        sparse.append(tf.sparse.from_dense(tf.one_hot([i], 5)))
    return tf.ragged.stack(rows), tf.concat(ragged, 0), tf.sparse.concat(0, sparse)


def run():
    return [collect(tf.constant(n)) for n in (4, 3)]
