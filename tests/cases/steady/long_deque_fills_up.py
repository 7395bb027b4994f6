"""A deque of forty fills slowly and is stacked on every call."""

import collections

import tensorflow as tf

MAX_TRACES = 10
window = collections.deque(maxlen=40)


@tf.function
def spread(x):
    window.append(x)
    if len(window) < 3:
        return tf.zeros([])
    return tf.math.reduce_std(tf.stack(list(window))) + window[0] - sum(window) / len(window)


def run():
    return [spread(tf.constant(float(i * i % 11))) for i in range(60)], window
