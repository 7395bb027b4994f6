"""NumPy scalars taken from tensors keep their type through stored arithmetic."""

import numpy as np
import tensorflow as tf


class Meter:
    def __init__(self):
        self.values, self.total, self.text = [], 0, []

    @tf.function
    def add(self, x):
        value = tf.reduce_sum(x).numpy()
        self.values.append(value)
        self.total += value
        self.mean = np.mean(self.values)
        self.text.append(", ".join(f"{v:.1f}" for v in x.numpy()))
        self.count = tf.size(x).numpy() + 1


def run():
    meter = Meter()
    for k in range(4):
        meter.add(tf.constant([0.1, 0.2]) * k)
    return vars(meter), [type(v).__name__ for v in vars(meter).values()]
