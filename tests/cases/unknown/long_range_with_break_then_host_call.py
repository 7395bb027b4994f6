"""An episode of up to 10,000 steps ends on a tensor, and its length is sampled from."""

import random

import tensorflow as tf

REFUSED = "unknown-call"


@tf.function
def episode(x):
    path = []
    for _ in range(1, 10000):
        x = x * 1.5
        path.append(x)
        if x > 20:
            break
    return tf.add_n(path) * random.random()


def run():
    return [episode(tf.constant(x)) for x in (1.0, 2.0)]
