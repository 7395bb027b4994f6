"""Loops use Python's range and len on tensors, forwards and backwards."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([None], tf.bool)])
def returns(rewards, done):
    out = [None] * len(rewards)
    future = 0.0
    for t in reversed(range(len(rewards))):
        future = rewards[t] + (0.0 if done[t] else 0.9 * future)
        out[t] = future
    weighted = sum(out[t] * 0.5**t for t in range(1, len(out), 2))
    return tf.stack(out), weighted


def run():
    return [returns(tf.range(float(n)), tf.range(n) % 3 == 2) for n in (4, 2, 7)]
