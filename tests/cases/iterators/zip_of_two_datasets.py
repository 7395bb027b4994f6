"""Two datasets and a Python list are zipped, and islice limits a third."""

import itertools

import tensorflow as tf


@tf.function
def mix(a, b):
    out = [x * y * k for x, y, k in zip(a, b, [1, 2, 3, 4], strict=False)]
    total = sum(x for x in itertools.islice(a.repeat(), 5))
    return out, total


def run():
    numbers = tf.data.Dataset.range
    return mix(numbers(3), numbers(10, 20)), mix(numbers(1, 9), numbers(5, 99))
