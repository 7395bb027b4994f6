"""A helper takes a fast path by get_static_value."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None])])
def scale(x):
    size = tf.get_static_value(tf.size(x))
    return x if size is None else x / tf.cast(size, tf.float32)


def run():
    return [scale(tf.ones(n)) for n in (2, 4)]
