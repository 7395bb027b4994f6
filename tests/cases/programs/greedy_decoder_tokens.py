"""A greedy decoder starts from a Python token, feeds back the last and stops at the end mark."""

import numpy as np
import tensorflow as tf

TABLE = tf.constant(np.random.RandomState(3).randn(6, 6), tf.float32)


@tf.function
def decode(bias, limit):
    tokens = [1]
    score = 0.0
    while len(tokens) < limit:
        logits = tf.gather(TABLE, tokens[-1]) + bias
        token = tf.argmax(logits, output_type=tf.int32)
        score += tf.nn.log_softmax(logits)[token]
        tokens.append(token)
        if token == 0:
            break
    return tf.stack(tokens), score / len(tokens)


def run():
    return [decode(tf.one_hot(i, 6) * 1.5, tf.constant(7)) for i in range(5)]
