"""A memo is keyed by the argument's reference, and the same tensor is passed twice."""

import tensorflow as tf

REFUSED = "cannot-carry"
memo, misses = {}, []


@tf.function
def forward(x):
    if x.ref() not in memo:
        misses.append(1)
        memo[x.ref()] = x * 2
    return memo[x.ref()]


def run():
    a, b = tf.constant(1.0), tf.constant(2.0)
    return [forward(x) for x in (a, b, a)], misses, memo[b.ref()]
