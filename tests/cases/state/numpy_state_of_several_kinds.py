"""NumPy scalars and arrays are state, written by item, by slice and in a tensor branch."""

import numpy as np
import tensorflow as tf


class Stats:
    def __init__(self):
        self.visits = np.zeros(3, np.int64)
        self.window = np.zeros(4, np.float32)
        self.rate, self.n = np.float32(1.0), np.int64(0)

    @tf.function
    def step(self, x):
        self.visits[self.n % 3] += 1
        self.window = np.roll(self.window, 1)
        self.window[0] = self.rate
        self.n += 1
        if x > 0:
            self.rate *= np.float32(0.5)
        return x * self.rate + self.window.sum() + self.visits.max()


def run():
    stats = Stats()
    out = [stats.step(tf.constant(x)) for x in (1.0, -1.0, 2.0, 3.0, -5.0)]
    return out, vars(stats), [type(v).__name__ for v in vars(stats).values()]
