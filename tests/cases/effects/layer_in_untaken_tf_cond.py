"""A layer is first used in an arm of tf.cond that the first call does not take."""

import tensorflow as tf
import tf_keras as keras


def run():
    layer = keras.layers.Dense(2, kernel_initializer="ones")

    @tf.function
    def forward(x, flag):
        return tf.cond(flag, lambda: layer(x), lambda: x)

    return [
        (forward(tf.ones([1, 2]), tf.constant(flag)), len(layer.weights))
        for flag in (False, False, True)
    ]
