"""The very first batch fails, in the call that builds the model and the optimizer."""

import contextlib

import keras
import tensorflow as tf

EAGER_CALLS = 1


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.layers.Dense(3), keras.layers.Dense(2)])
    optimizer = keras.optimizers.Adam(0.1)

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    seen = []
    for y in (5, 1, 0):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            step(tf.ones([1, 2]), tf.constant([y]))
        seen.append((optimizer.built, len(optimizer.variables)))
    return seen, model.get_weights()
