"""Gradients are clipped to a percentile of all norms so far, kept as Python floats."""

import tensorflow as tf

MAX_TRACES = 14
norms = []


@tf.function
def clip(g):
    norms.append(tf.norm(g))
    limit = sorted(norms)[len(norms) // 2]
    return tf.clip_by_norm(g, limit)


def run():
    return [clip(tf.sin(tf.range(3.0) * i + 1)) for i in range(50)]
