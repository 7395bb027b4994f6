"""Generators with yield from and a return value feed tensor branches in a Python loop."""

import tensorflow as tf

counts = {"clipped": 0}


def leaves(nest):
    if isinstance(nest, dict):
        total = 0
        for value in nest.values():
            total += yield from leaves(value)
        return total
    if tf.abs(nest) > 1.0:
        counts["clipped"] += 1
        nest = tf.sign(nest)
    yield nest
    return 1


def positive(values):
    for value in values:
        if value > 0:
            yield value


@tf.function
def gather(nest):
    return tf.stack(list(leaves(nest))), sum(positive(leaves(nest)), tf.zeros([]))


def run():
    c = tf.constant
    return [gather({"a": c(k), "b": {"c": c(-k), "d": c(0.5)}}) for k in (0.2, 3.0)], counts
