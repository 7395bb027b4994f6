"""A list of Python ints is read and written at tensor indices in a while loop (union-find)."""

import tensorflow as tf


@tf.function
def find(a):
    parent = [0, 0, 1, 2]
    while parent[a] != a:
        parent[a] = parent[parent[a]]
        a = parent[a]
    return a, tf.stack(parent)


def run():
    return [find(tf.constant(a)) for a in (3, 0)]
