"""A function fills a NumPy matrix item by item with tensors."""

import numpy as np
import tensorflow as tf

REFUSED = "host-read"


@tf.function
def distances(points):
    table = np.zeros((3, 3), "float32")
    for i in range(3):
        for j in range(3):
            table[i, j] = tf.norm(points[i] - points[j])
    return tf.reduce_max(table, 1)


def run():
    return [distances(tf.constant([[0.0, k], [1.0, 1.0], [k, 5.0]])) for k in (0.0, 2.0)]
