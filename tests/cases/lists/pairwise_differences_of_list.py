"""Neighbouring items of a collected list are paired by slices and by itertools."""

import itertools

import tensorflow as tf


@tf.function
def differences(x, n):
    path = [x]
    for _ in tf.range(n):
        path.append(tf.sin(path[-1]) + 0.3)
    first = [b - a for a, b in zip(path[:-1], path[1:], strict=True)]
    second = [b * a for a, b in itertools.pairwise(path)]
    return first, second, path[::2], path[::-1]


def run():
    return [differences(tf.constant(0.2), tf.constant(n)) for n in (3, 0, 4)]
