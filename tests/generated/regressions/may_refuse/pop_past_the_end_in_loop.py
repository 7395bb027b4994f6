"""A tensor loop pops more items than the list has."""

import tensorflow as tf

items = [tf.constant(1.0), tf.constant(2.0)]


@tf.function
def main(x, n):
    for _ in tf.range(n):
        x = items.pop()
    return x


def state():
    return [items]


def drive(call):
    call(main, tf.constant(0.0), tf.constant(3))
