"""A keras-hub decoder block fills its cache one token at a time, in a tensor loop."""

import keras_hub
import tensorflow as tf


def run():
    block, x = (
        keras_hub.layers.TransformerDecoder(8, 2),
        tf.random.stateless_normal([1, 4, 4], [1, 2]),
    )
    block(x)
    for index, weight in enumerate(block.trainable_weights):
        weight.assign(0.4 * tf.random.stateless_normal(weight.shape, [index, 7]))

    @tf.function
    def decode(x):
        cache, token = tf.zeros([1, 2, 4, 2, 2]), x[:, :1]
        for index in tf.range(4):
            token, cache = block(
                token, self_attention_cache=cache, self_attention_cache_update_index=index
            )
        return token

    return [decode(x * k) for k in (1.0, 2.0)]
