"""A class, a named tuple and a subclass are made inside the function."""

import collections

import tensorflow as tf


@tf.function
def forward(x):
    Pair = collections.namedtuple("Pair", "left right")

    class Scale:
        rate = 2.0

        def __call__(self, y):
            return y * self.rate

    Triple = type("Triple", (Scale,), {"rate": 3.0})
    return Triple()(Scale()(Pair(x, x + 1)._replace(left=x * 2).left))


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
