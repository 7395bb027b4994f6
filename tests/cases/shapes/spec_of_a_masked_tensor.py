"""A function reads a size back from the spec of what it kept."""

import tensorflow as tf

REFUSED = "eager-only"


@tf.function
def is_pair(x):
    return tf.TensorSpec.from_tensor(x[x > 0]).shape[0] == 2


def run():
    return is_pair(tf.constant([1.0, 2.0, -1.0]))
