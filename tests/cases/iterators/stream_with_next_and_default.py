"""A function draws from a dataset iterator with next and a default until it ends."""

import tensorflow as tf


class Reader:
    def __init__(self):
        self.source = iter(tf.data.Dataset.range(7).map(lambda v: tf.cast(v, tf.float32)))
        self.read = 0

    @tf.function
    def take(self, n):
        got = []
        for _ in tf.range(n):
            item = next(self.source, None)
            if item is None:
                break
            got.append(item)
            self.read += 1
        return got


def run():
    reader = Reader()
    return [reader.take(tf.constant(3)) for _ in range(4)], reader.read
