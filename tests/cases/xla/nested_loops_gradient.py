"""Nested XLA loops fill a list of lists that is stacked and differentiated."""

import tensorflow as tf


@tf.function(jit_compile=True)
def table(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        rows = []
        for i in tf.range(tf.shape(x)[0]):
            row = []
            for j in tf.range(3):
                row.append(tf.sin(x[i] * tf.cast(j, tf.float32)))
            rows.append(tf.stack(row))
        grid = tf.stack(rows)
    return grid, tape.gradient(grid, x)


def run():
    return [table(tf.range(float(n)) / 3) for n in (2, 4)]
