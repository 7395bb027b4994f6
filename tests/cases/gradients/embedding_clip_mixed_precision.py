"""A mixed-precision embedding is looked up in a loop, and its gradient is clipped by its norm."""

import tensorflow as tf
import tf_keras as keras


def run():
    keras.utils.set_random_seed(0)
    embed = keras.layers.Embedding(3, 2, dtype="mixed_float16")
    embed.build(None)

    @tf.function
    def norm(tokens):
        with tf.GradientTape() as tape:
            state, table = tf.zeros(2, tf.float16), tf.cast(embed.embeddings, tf.float16)
            for token in tokens:
                state = 0.5 * state + tf.gather(table, token)
            loss = tf.reduce_sum(tf.cast(state, tf.float32))
        return tf.linalg.global_norm([tape.gradient(loss, embed.embeddings)])

    return norm(tf.constant([1, 1, 2]))
