"""A constant mask is drawn from a local seeded generator, and its diagonal is cleared in place."""

import numpy as np
import tensorflow as tf


@tf.function
def forward(x):
    mask = np.random.default_rng(0).random((2, 2), dtype=np.float32)
    np.fill_diagonal(mask, 0)
    return tf.linalg.matvec(mask, x)


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
