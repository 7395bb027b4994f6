"""A NumPy table is indexed by a tensor that holds several indices."""

import numpy as np
import tensorflow as tf

REFUSED = "host-read"
prices = np.float32([3, 5, 7, 11])


@tf.function
def cost(items):
    return tf.reduce_sum(prices[items])


def run():
    return cost(tf.constant([0, 2, 2])), cost(tf.constant([1, 3, 0]))
