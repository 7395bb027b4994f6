"""The best record starts as None and is replaced under a compound tensor condition."""

import dataclasses

import tensorflow as tf


@dataclasses.dataclass
class Found:
    index: int
    value: tf.Tensor


@tf.function
def largest_even(xs):
    best = None
    for i, x in enumerate(xs):
        if x % 2 == 0 and (best is None or x > best.value):
            best = Found(i, x)
    if best is None:
        return -1, tf.constant(0)
    return best.index, best.value


def run():
    rows = ([1, 4, 8, 2], [1, 3, 5, 7], [6, 1, 1, 1])
    return [tuple(map(int, largest_even(tf.constant(row)))) for row in rows]
