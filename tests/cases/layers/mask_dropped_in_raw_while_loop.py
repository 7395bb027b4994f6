"""A loop's first trip has a mask, which the later ones lack."""

import keras
import tensorflow as tf


def run():
    keras.utils.set_random_seed(0)
    embed, pool = (
        keras.layers.Embedding(5, 2, mask_zero=True),
        keras.layers.GlobalAveragePooling1D(),
    )
    embed.build()

    @tf.function
    def step(ids, n):
        _, h = tf.while_loop(
            lambda i, h: i < n,
            lambda i, h: (i + 1, h + pool(h)[:, None]),
            (0, embed(ids)),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([1, None, 2])),
        )
        return pool(h)

    return [step(tf.constant([[1, 2, 0, 0]]), tf.constant(n)) for n in (0, 2)]
