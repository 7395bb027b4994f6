"""A prediction starts as a constant, and a loop of any length refines it."""

import keras
import tensorflow as tf


def run():
    head = keras.layers.Dense(1, activation="sigmoid", kernel_initializer="ones")
    head.build((None, 1))

    @tf.function
    def loss(x, n):
        with tf.GradientTape() as tape:
            p, steps = tf.zeros([1, 1]), []
            for _ in tf.range(n):
                p = head(x + p)
                steps.append(p)
            total = keras.losses.binary_crossentropy(tf.ones([1, 1]), p)
            for each in steps:
                total += keras.losses.binary_crossentropy(tf.ones([1, 1]), each)
        return total, tape.gradient(total, head.kernel.value, unconnected_gradients="zero")

    return [loss(tf.constant([[-30.0]]), tf.constant(n)) for n in (2, 0)]
