"""A warm-up, staircase and cosine schedule is computed in Python from a counter."""

import bisect

import numpy as np
import tensorflow as tf

MAX_TRACES = 8


class Schedule:
    def __init__(self):
        self.step, self.boundaries, self.rates = 0, [15, 30], [1.0, 0.5, 0.1]

    def __call__(self):
        self.step += 1
        warm = min(1.0, self.step / 10)
        stair = self.rates[bisect.bisect(self.boundaries, self.step)]
        cosine = 0.5 * (1 + np.cos(np.pi * self.step / 60))
        return warm * stair * float(cosine) * 0.97 ** (self.step // 4)


schedule = Schedule()


@tf.function
def scaled(x):
    return x * schedule()


def run():
    return [scaled(tf.constant(2.0)) for _ in range(50)], schedule.step
