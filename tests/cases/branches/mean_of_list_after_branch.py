"""A list that a branch may have left empty is averaged under a truth test."""

import tensorflow as tf


@tf.function
def penalties(a, b):
    terms = []
    if a > 0:
        terms.append(a)
    if b > 0:
        terms += [b, 2 * b]
    names = {"a": a}
    if a > b:
        names["gap"] = a - b
    mean = sum(terms) / len(terms) if terms else tf.zeros([])
    return mean, sum(names.values()), {k: v * 2 for k, v in names.items()}, tuple(terms)


def run():
    pairs = ((1.0, 2.0), (-1.0, -2.0), (3.0, -1.0), (-1.0, 1.0))
    return [penalties(tf.constant(a), tf.constant(b)) for a, b in pairs]
