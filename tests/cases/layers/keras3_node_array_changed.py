"""A Keras 3 functional model is given a NumPy mask, which is changed in place."""

import keras
import numpy as np
import tensorflow as tf


def run():
    keep = np.ones(3, "float32")
    inputs = keras.Input((3,))
    scale = keras.layers.Lambda(lambda x, by: x * by[0], arguments={"by": [1.0]})
    model = keras.Model(inputs, scale(inputs * keep))
    forward = tf.function(lambda x: model(x))
    seen = [forward(tf.ones([1, 3])) for _ in range(3)]
    keep[1] = 0
    seen.append(forward(tf.ones([1, 3])))
    scale.arguments["by"][0] = 2.0
    return seen, forward(tf.ones([1, 3]))
