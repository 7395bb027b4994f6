"""Lists are sorted by tensors, in both directions, with ties, tuples and a length that varies."""

import tensorflow as tf


@tf.function
def rank(scores, count):
    named = [(name, scores[i]) for i, name in enumerate("abcd")]
    best = sorted(named, key=lambda pair: pair[1], reverse=True)
    pairs = [(tf.round(scores[i]), -i) for i in tf.range(count)]
    pairs.sort()
    numbers = sorted(float(score) + 1e-12 * i for i, score in enumerate(scores[:count]))
    return best, sorted(named, key=lambda pair: pair[1])[0][0], pairs, numbers


@tf.function
def lower_half(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        total = tf.add_n(sorted(tf.unstack(x * x))[:2])
    return tape.gradient(total, x)


def run():
    rows = [[0.4, 2.0, 0.4, 2.0], [3.0, 1.2, 0.9, -1.0], [0.0, -0.0, 0.0, -0.0]]
    ranks = [rank(tf.constant(row), tf.constant(count)) for row in rows for count in (0, 1, 4)]
    return ranks, lower_half(tf.constant(rows[1]))
