"""A list that a loop stores, and that the call also returns, is one object."""

import tensorflow as tf

rows = [[tf.constant(0.5)]]


@tf.function
def main(x, n):
    items = [x, x * 2]
    for _ in tf.range(n):
        rows.append(items)
    return rows, items


def state():
    return [rows]


def drive(call):
    for trips in (3, 1, 0):
        call(main, tf.constant(2.0), tf.constant(trips))
