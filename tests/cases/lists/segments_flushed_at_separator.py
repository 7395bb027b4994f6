"""Items gather in a buffer that is summed and cleared at each separator."""

import tensorflow as tf


@tf.function
def segments(xs):
    totals, buffer = [], []
    for x in xs:
        if x == 0.0:
            if buffer:
                totals.append(tf.add_n(buffer) / len(buffer))
            buffer = []
        else:
            buffer.append(x)
    if len(buffer) > 0:
        totals.append(tf.reduce_mean(buffer))
    return totals


def run():
    rows = ([1.0, 2, 0, 0, 5, 6], [0.0, 0, 0, 0, 0, 0], [1.0, 0, 2, 0, 3, 0])
    return [segments(tf.constant(row)) for row in rows]
