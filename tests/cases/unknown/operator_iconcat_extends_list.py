"""Lists are flattened into a history with functools.reduce and operator.iconcat."""

import functools
import operator

import tensorflow as tf


def run():
    history = []

    @tf.function
    def step(x):
        functools.reduce(operator.iconcat, [[1], [2]], history)
        return x * len(history)

    return [step(tf.constant(1.0)) for _ in range(3)], history
