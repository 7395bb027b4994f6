"""A subclass of NumPy's array is an argument, and is changed between calls."""

import numpy as np
import tensorflow as tf


class Batch(np.ndarray):
    pass


def run():
    batch, double, seen = (
        np.ones(2, np.float32).view(Batch),
        tf.function(lambda x: tf.add(x, x)),
        [],
    )
    for _ in range(3):
        seen.append(double(batch))
        batch += 1
    return seen
