"""A clip norm that changes on each call goes to clip_by_global_norm and clip_by_norm."""

import types

import tensorflow as tf

MAX_TRACES = 12
cfg = types.SimpleNamespace(limit=2.0)


@tf.function
def f(x):
    cfg.limit *= 0.9
    return tf.clip_by_global_norm([x], cfg.limit)[0], tf.clip_by_norm(x, cfg.limit)


def run():
    return [f(tf.constant([1.0, 2.0])) for _ in range(25)]
