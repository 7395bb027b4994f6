"""A masked sequence is refined in tf.while_loop."""

import keras
import tensorflow as tf


def run():
    keras.utils.set_random_seed(0)
    embed, dense, pool = (
        keras.layers.Embedding(5, 2, mask_zero=True),
        keras.layers.Dense(2),
        keras.layers.GlobalAveragePooling1D(),
    )
    embed.build()
    dense.build((1, 4, 2))

    @tf.function
    def step(ids, n):
        _, h = tf.while_loop(lambda i, h: i < n, lambda i, h: (i + 1, dense(h)), (0, embed(ids)))
        return pool(h)

    return [step(tf.constant([[1, 2, 0, 0]]), tf.constant(n)) for n in (0, 2)]
