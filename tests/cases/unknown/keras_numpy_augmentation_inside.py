"""A step shifts the channels of a stored NumPy image with Keras's random_channel_shift."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

REFUSED = "eager-only"
image = np.arange(4, dtype="float32").reshape(1, 2, 2)


@tf.function
def brightness(scale):
    shifted = keras.preprocessing.image.random_channel_shift(image, 1.0)
    return scale * tf.reduce_sum(shifted)


def run():
    np.random.seed(0)
    return [brightness(tf.constant(1.0)) for _ in range(5)]
