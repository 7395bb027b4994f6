"""Welford's running variance is updated row by row, with a Python count."""

import dataclasses

import numpy as np
import tensorflow as tf

MAX_TRACES = 8


@dataclasses.dataclass
class Moments:
    count: int = 0
    mean: float = 0.0
    m2: float = 0.0

    def push(self, x):
        self.count += 1
        delta = x - self.mean
        self.mean += delta / self.count
        self.m2 += delta * (x - self.mean)

    @property
    def variance(self):
        return self.m2 / (self.count - 1) if self.count > 1 else 0.0


@tf.function(input_signature=[tf.TensorSpec([None, 2])])
def feed(rows):
    for row in rows:
        moments.push(row)
    return moments.variance


moments = Moments()


def run():
    out = [feed(tf.constant(np.random.randn(n, 2), tf.float32)) for n in (3, 1, 0, 4, 2, 5)]
    return out, dataclasses.astuple(moments), type(moments.count).__name__
