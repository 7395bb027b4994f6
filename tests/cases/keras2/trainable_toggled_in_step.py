"""A step freezes and unfreezes a discriminator and sets its optimizer's rate from a counter."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


def run():
    keras.utils.set_random_seed(0)
    layers = keras.layers
    g = keras.Sequential([keras.Input((2,)), layers.Dense(2)])
    d = keras.Sequential([keras.Input((2,)), layers.BatchNormalization(), layers.Dense(1)])
    both = keras.Sequential([keras.Input((2,)), g, d])
    optimizers, state = [keras.optimizers.Adam(), keras.optimizers.legacy.SGD()], {"step": 0}

    def descend(model, x, optimizer):
        optimizer.learning_rate = 0.1 / state["step"]
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(x, training=True) ** 2)
        optimizer.minimize(loss, model.trainable_weights, tape=tape)
        return loss

    @tf.function
    def step(x):
        state["step"] += 1
        d.trainable = True
        first = descend(d, x, optimizers[0])
        d.trainable = False
        return first, descend(both, x, optimizers[1])

    out = [step(tf.constant(np.random.randn(4, 2), tf.float32)) for _ in range(4)]
    return out, both.get_weights(), d.trainable, optimizers[1].learning_rate
