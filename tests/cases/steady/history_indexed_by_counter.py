"""A growing history is read at a counter, at its middle and from a moving start."""

import tensorflow as tf

MAX_TRACES = 10


class Trail:
    def __init__(self):
        self.items, self.n, self.start = [], 0, 0

    @tf.function
    def add(self, x):
        self.items.append(x)
        self.n += 1
        if self.n % 7 == 0:
            self.start = self.n - 1
        recent = tf.reduce_mean(self.items[self.start :])
        return self.items[self.n - 1] + self.items[len(self.items) // 2] + recent


def run():
    trail = Trail()
    return [trail.add(tf.constant(float(i))) for i in range(40)]
