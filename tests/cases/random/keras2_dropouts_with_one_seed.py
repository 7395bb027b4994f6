"""Two dropout layers are given the same seed."""

import tensorflow as tf
import tf_keras as keras


def run():
    first, second = keras.layers.Dropout(0.5, seed=3), keras.layers.Dropout(0.5, seed=3)
    step = tf.function(lambda x: (first(x, training=True), second(x, training=True)))
    return [step(tf.ones(12)) for _ in range(6)]
