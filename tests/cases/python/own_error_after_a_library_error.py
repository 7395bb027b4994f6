"""The program handles a bad constant, a missing key and a missing attribute in turn."""

import math

import tensorflow as tf


def run():
    seen = []

    @tf.function
    def step(x):
        for attempt in (lambda: tf.constant([[1], [1, 2]]), lambda: {}["a"], lambda: math.nothing):
            try:
                attempt()
            except (ValueError, KeyError, AttributeError) as error:
                seen.append(type(error).__name__)
        return x + 1

    return step(tf.constant(1)), step(tf.constant(2)), seen
