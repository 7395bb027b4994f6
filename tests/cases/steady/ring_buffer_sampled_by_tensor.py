"""A list buffer appends until it is full, then overwrites, and is sampled by a tensor index."""

import tensorflow as tf

MAX_TRACES = 12


class B:
    def __init__(self):
        self.items, self.pos = [], 0

    @tf.function
    def step(self, x, i):
        if len(self.items) < 24:
            self.items.append(x)
        else:
            self.items[self.pos] = x
        self.pos = (self.pos + 1) % 24
        return self.items[i % len(self.items)]


def run():
    b = B()
    return [b.step(tf.constant(i / 5), tf.constant(i * 7)) for i in range(70)], b.items
