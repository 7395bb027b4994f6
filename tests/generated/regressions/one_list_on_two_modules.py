"""Each module wraps a container for itself, and all the wrappers share its items."""

import tensorflow as tf

first, second = tf.Module(), tf.Module()
kept = [tf.constant(1.0)]


@tf.function
def main(x, n):
    first.items = second.items = []
    first.table = second.table = {}
    first.kept = second.kept = kept
    for _ in tf.range(n):
        second.items.append(x)
    if x > 0:
        second.table["last"] = x
    second.kept.append(x)
    return first.items is second.items, len(first.items), len(first.kept)


def state():
    return [first, second, kept]


def drive(call):
    for x, n in ((1.0, 2), (-1.0, 0), (2.0, 1)):
        call(main, tf.constant(x), tf.constant(n))
