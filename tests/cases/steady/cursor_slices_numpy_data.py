"""A loader slices a NumPy array at a Python cursor that wraps round."""

import numpy as np
import tensorflow as tf

MAX_TRACES = 6


class Loader:
    def __init__(self):
        self.data = np.arange(120, dtype="float32").reshape(60, 2)
        self.cursor = self.epoch = 0

    def __next__(self):
        if self.cursor + 3 > len(self.data):
            self.cursor, self.epoch = 0, self.epoch + 1
        batch = self.data[self.cursor : self.cursor + 3]
        self.cursor += 3
        return tf.convert_to_tensor(batch)


def run():
    loader = Loader()
    step = tf.function(lambda w: tf.reduce_sum(next(loader) * w))
    return [step(tf.constant([1.0, 0.5])) for _ in range(45)], loader.cursor, loader.epoch
