"""A function casts to the global policy's compute type, which is switched between calls."""

import tensorflow as tf
import tf_keras as keras


@tf.function
def prepare(x):
    return tf.cast(x, keras.mixed_precision.global_policy().compute_dtype) / 3


def run():
    first = [prepare(tf.constant([1.0, 2.0])) for _ in range(3)]
    keras.mixed_precision.set_global_policy("mixed_float16")
    return first, prepare(tf.constant([1.0, 2.0]))
