"""A list of uneven rows grows under tensor branches, one of which returns."""

import tensorflow as tf

items = [tf.constant(2.0), tf.constant(2.0)]
rows = [[tf.constant(1.0)], []]


@tf.function
def main(x):
    for _ in range(2):
        rows.append(list(items))
        if x < 0:
            rows.append(list(items))
        elif x > 3:
            return None
    return rows


def state():
    return [rows]


def drive(call):
    call(main, tf.constant(2.0))
