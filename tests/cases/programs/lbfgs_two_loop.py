"""L-BFGS keeps bounded lists of pairs, runs the two-loop recursion and backtracks."""

import tensorflow as tf


def objective(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        f = tf.reduce_sum(tf.range(1.0, 4.0, dtype=x.dtype) * x**2 + 0.1 * x**4)
    return f, tape.gradient(f, x)


@tf.function
def minimise(x, n):
    pairs = []
    f, g = objective(x)
    for _ in tf.range(n):
        q, alphas = g, []
        for s, y in reversed(pairs):
            alphas.append(tf.tensordot(s, q, 1) / tf.tensordot(s, y, 1))
            q -= alphas[-1] * y
        for (s, y), alpha in zip(pairs, reversed(alphas), strict=True):
            q += s * (alpha - tf.tensordot(y, q, 1) / tf.tensordot(s, y, 1))
        t = 1.0
        while objective(x - t * q)[0] > f:
            t *= 0.5
        f, new = objective(x - t * q)
        pairs.append((-t * q, new - g))
        pairs = pairs[-2:]
        x, g = x - t * q, new
    return x, f, len(pairs)


def run():
    return [minimise(tf.constant([1.0, -2.0, 0.5], tf.float64), tf.constant(n)) for n in (1, 4)]
