"""A sampling step uses the global seed generator of Keras, which is reseeded between epochs."""

import keras
import tensorflow as tf


@tf.function
def sample(mean):
    return mean + keras.random.normal((2,))


def run():
    draws = []
    for _ in range(2):
        keras.utils.set_random_seed(3)
        draws += [sample(tf.zeros(2)) for _ in range(3)]
    return draws
