"""Thirty short-lived accumulators with their own names use one compiled method."""

import tensorflow as tf

MAX_TRACES = 8


class Meter:
    def __init__(self, name, decay):
        self.name, self.decay, self.value = name, decay, None

    @tf.function
    def update(self, x):
        self.value = x if self.value is None else self.decay * self.value + x
        return self.value


def run():
    out = []
    for i in range(30):
        meter = Meter(f"meter{i}", i / 30)
        out += [meter.update(tf.constant(1.0)), meter.update(tf.constant(2.0))]
    return out
