"""Branches return None, a tensor, a pair or a dict."""

import tensorflow as tf


@tf.function
def classify(x):
    if x < 0:
        return None
    if x < 1:
        return x
    if x < 2:
        return x, "pair"
    return {"value": tf.fill([tf.cast(x, tf.int32)], x)}


def run():
    return [classify(tf.constant(x)) for x in (0.5, -1.0, 3.0, 1.5)]
