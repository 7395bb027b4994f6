"""A step logs the learning rate with backend.get_value, and the caller lowers it between steps."""

import tensorflow as tf
import tf_keras as keras

REFUSED = "eager-only"


def run():
    optimizer, weight, rates = keras.optimizers.SGD(0.4), tf.Variable(1.0), []

    @tf.function
    def step():
        optimizer.apply_gradients([(weight * 1.0, weight)])
        rates.append(float(keras.backend.get_value(optimizer.learning_rate)))

    for _ in range(5):
        step()
        optimizer.learning_rate.assign(optimizer.learning_rate / 2)
    return rates
