"""A tensor loop reads old rows of uneven length, and appends copies of them."""

import tensorflow as tf

rows = [[tf.constant(2.0)], []]


@tf.function
def main(n):
    for _ in tf.range(n):
        for row in rows[:2]:
            rows.append(list(row))


def state():
    return [rows]


def drive(call):
    call(main, tf.constant(2))
