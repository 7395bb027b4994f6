"""The same list arrives as two arguments, or is also a global, on some calls."""

import tensorflow as tf

shared = []


@tf.function
def push(a, b, x):
    a.append(x)
    b.append(x * 10)
    shared.append(-x)
    return len(a), len(b), len(shared), a[-1]


def run():
    a, b, x = [], [], tf.constant(1.0)
    pairs = [(a, b), (a, b), (a, a), (shared, b), (a, b), (b, shared), ([], []), (b, b), (a, b)]
    return [push(p, q, x + i) for i, (p, q) in enumerate(pairs)], a, b, shared
