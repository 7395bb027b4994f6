"""The best item starts as None, is set in a tensor loop, and is used in arithmetic afterwards."""

import tensorflow as tf


@tf.function
def f(xs):
    best, terms = None, []
    for x in xs:
        if best is None or x > best:
            best = x
        if x > 0:
            terms.append(x)
    return best + sum(terms)


def run():
    return f(tf.constant([1.0, 0.0, 4.0]))
