"""A row that a tensor branch may have appended gains an item after the branch."""

import tensorflow as tf

rows = [[tf.constant(0.5)], []]


@tf.function
def main(x):
    if x > 0:
        rows.append([x])
    rows[-1].append(x)


def state():
    return [rows]


def drive(call):
    call(main, tf.constant(1.0))
