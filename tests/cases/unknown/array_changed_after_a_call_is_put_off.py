"""An array goes into a NumPy call with a tensor's value, and is changed afterwards."""

import numpy as np
import tensorflow as tf


@tf.function
def forward(x):
    offset = np.zeros(2, "float32")
    total = np.add(offset, x.numpy())
    offset += 5
    return total


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
