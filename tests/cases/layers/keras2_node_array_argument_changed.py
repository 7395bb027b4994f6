"""A functional model multiplies by a NumPy mask, which is changed in place between calls."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


def run():
    keep = np.ones(3, "float32")
    inputs = keras.Input((3,))
    model = keras.Model(inputs, inputs * keep)
    forward = tf.function(lambda x: model(x))
    first = [forward(tf.ones([1, 3])) for _ in range(3)]
    keep[1] = 0
    return first, forward(tf.ones([1, 3]))
