"""A step makes a stateless Keras layer on each call and adds noise, under a global seed."""

import keras
import tensorflow as tf


@tf.function
def noisy(x):
    return keras.layers.Dropout(0.1)(x) + tf.random.normal([4])


def run():
    tf.random.set_seed(0)
    return len({noisy(tf.zeros(4)).numpy().tobytes() for _ in range(6)})
