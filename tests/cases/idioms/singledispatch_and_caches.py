"""Generic functions, cached helpers and old getters are used, and a cached table is read in a
branch.
"""

import functools
import operator

import numpy as np
import tensorflow as tf


@functools.singledispatch
def size(value):
    return 1.0


@size.register(tf.Tensor)
def _(value):
    return tf.reduce_sum(value)


@functools.cache
def table(length):
    return np.arange(length, dtype="float32")


class Scaler:
    @functools.singledispatchmethod
    def scale(self, value):
        return value * 2

    shifted = functools.partialmethod(lambda self, by, x: x + by, 1.0)


first, rank, scaler = operator.itemgetter(0), operator.attrgetter("shape.rank"), Scaler()


@tf.function
def forward(x):
    if x[1] > 2:
        x += table(2)
    return scaler.shifted(scaler.scale(size(x) + size("a") + first(x) + rank(x)))


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
