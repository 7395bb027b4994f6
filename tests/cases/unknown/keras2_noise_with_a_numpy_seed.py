"""Keras 2's backend draws the seed of its noise from NumPy, which is no reason to refuse."""

import tensorflow as tf
import tf_keras as keras


@tf.function
def sample(mean):
    return mean + keras.backend.random_normal([2])


def run():
    return len({float(sample(tf.zeros(2))[0]) for _ in range(4)})
