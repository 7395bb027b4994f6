"""An unseeded Keras initializer draws its seed from Python's random in every call."""

import keras
import tensorflow as tf


@tf.function
def noise():
    return keras.initializers.RandomNormal()((2,))


def run():
    keras.utils.set_random_seed(0)
    return [noise() for _ in range(3)]
