"""A tiny T5 gives its loss for a pair of sequences."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
import transformers


def run():
    config = transformers.T5Config(
        vocab_size=20,
        d_model=8,
        d_kv=4,
        d_ff=8,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
    )
    model, ids = transformers.TFT5ForConditionalGeneration(config), tf.constant([[3, 4, 5]])
    model(ids, labels=ids)
    for index, weight in enumerate(model.weights):
        weight.assign(0.4 * tf.random.stateless_normal(weight.shape, [index, 7]))
    loss = tf.function(lambda ids: model(ids, labels=ids + 1).loss)
    return [loss(ids + k) for k in range(2)]
