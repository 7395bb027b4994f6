"""A counter picks a row, sizes a mask, rolls a tensor and seeds noise."""

import tensorflow as tf

MAX_TRACES = 6


class Cursor:
    t = 0

    @tf.function
    def read(self, table):
        self.t += 1
        mask = tf.concat([tf.ones([self.t]), tf.zeros([40 - self.t])], 0)
        noise = tf.random.stateless_normal([], seed=(self.t, 7))
        padded = tf.pad(table[: self.t], [[0, 40 - self.t]])
        shifted = tf.roll(table, self.t, 0) + tf.one_hot(self.t, 40)
        return table[self.t] + noise + mask * shifted + padded + tf.math.top_k(table, self.t)[0][-1]


def run():
    cursor = Cursor()
    return [cursor.read(tf.range(40.0)) for _ in range(30)]
