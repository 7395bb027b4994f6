"""The shape of a stacked list and of a growing attribute is used as a Python number."""

import tensorflow as tf


class Memory:
    def __init__(self):
        self.rows, self.sizes = tf.zeros([0, 2]), []

    @tf.function
    def add(self, xs):
        kept = tf.stack([x for x in xs if x[0] > 0])
        n, width = kept.shape
        self.rows = tf.concat([self.rows, kept], 0)
        if self.rows.shape[0] > 5:
            self.rows = self.rows[-4:]
        self.sizes.append((n, len(self.rows), self.rows.shape.as_list()))
        return tf.reshape(kept, [n * width]) / n + tf.reduce_sum(tf.eye(self.rows.shape[0]))


def run():
    memory = Memory()
    rows = [[[1.0, 2], [-1, 0], [3, 4]], [[1.0, 1], [2, 2], [3, 3]], [[5.0, 0], [-1, 0], [-2, 0]]]
    return [memory.add(tf.constant(r)) for r in rows * 2], memory.sizes
