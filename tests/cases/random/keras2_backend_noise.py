"""A variational encoder samples with the backend's random_normal."""

import tensorflow as tf
import tf_keras as keras


@tf.function
def sample(mean):
    return mean + keras.backend.random_normal(tf.shape(mean))


def run():
    keras.utils.set_random_seed(2)
    return [sample(tf.zeros([2, 2])) for _ in range(4)]
