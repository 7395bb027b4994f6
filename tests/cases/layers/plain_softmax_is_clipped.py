"""A loss is taken of tf.nn.softmax, which Keras clips."""

import keras
import tensorflow as tf


@tf.function
def loss(x):
    return keras.losses.categorical_crossentropy(tf.constant([[0.0, 1.0]]), tf.nn.softmax(x))


def run():
    return loss(tf.constant([[30.0, 0.0]]))
