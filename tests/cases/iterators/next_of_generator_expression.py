"""The first match comes from next on a generator expression, and any stops early."""

import tensorflow as tf

checked = [0]


def large(x):
    checked[0] += 1
    return x > 2.0


@tf.function(input_signature=[tf.TensorSpec([None])])
def first(xs):
    index = next((i for i, x in enumerate(xs) if large(x)), -1)
    return index, any(large(x) for x in xs), all(x > 0 for x in xs), sum(1 for x in xs if x < 1)


def run():
    rows = ([1.0, 3.0, 5.0], [0.0, 1.0], [], [9.0])
    return [[int(v) for v in first(tf.constant(row))] for row in rows], checked
