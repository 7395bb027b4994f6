"""The NumPy API and keras.ops take a list collected in a loop."""

import tensorflow as tf
from keras import ops

tnp = tf.experimental.numpy


@tf.function
def join(x, n):
    rows = []
    for _ in tf.range(n):
        x = tf.sin(x) + 1
        rows.append(x)
    return [
        tnp.stack(rows, axis=-1),
        tnp.concatenate(rows),
        tnp.vstack(rows),
        tnp.hstack(rows),
        tnp.array(rows),
        tnp.mean(rows, axis=0),
        ops.concatenate(rows),
        ops.vstack(rows),
        ops.hstack(rows),
        ops.array(rows),
        ops.mean(rows),
        ops.sum(rows, axis=0),
        ops.convert_to_tensor(rows),
    ]


def run():
    return [join(tf.constant([0.1, 0.5]), tf.constant(n)) for n in (3, 1)]
