"""A step with batch normalization checks its loss, and the caller skips a bad batch."""

import contextlib

import numpy as np
import tensorflow as tf
import tf_keras as keras

EAGER_CALLS = 1


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((2,)),
            keras.layers.Dense(3),
            keras.layers.BatchNormalization(),
            keras.layers.Dense(1),
        ]
    )
    optimizer, stats = keras.optimizers.Adam(0.1), {"tried": 0, "applied": 0}

    @tf.function
    def step(x, y):
        stats["tried"] += 1
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x, training=True) - y) ** 2)
        tf.debugging.check_numerics(loss, "loss")
        optimizer.apply_gradients(
            zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        )
        stats["applied"] += 1

    for y in (1.0, np.nan, 2.0):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.constant([[1.0, 2.0], [0.0, -1.0]]), tf.constant(y))
    return stats, optimizer.iterations, model.layers[1].moving_variance
