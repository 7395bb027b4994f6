"""A preallocated list of fifty slots is written at a cursor and read whole."""

import tensorflow as tf

# Each cursor takes a trace, which does not pay, so tracing stops before the list is full.
MAX_TRACES = 33
EAGER_CALLS = 31


class Ring:
    def __init__(self):
        self.slots, self.at, self.size = [None] * 50, 0, 0

    @tf.function
    def push(self, x):
        self.slots[self.at] = x
        self.at = (self.at + 1) % len(self.slots)
        self.size = min(self.size + 1, len(self.slots))
        return tf.reduce_mean(tf.stack(self.slots[: self.size]))


def run():
    ring = Ring()
    return [ring.push(tf.constant(float(i))) for i in range(70)], ring.slots
