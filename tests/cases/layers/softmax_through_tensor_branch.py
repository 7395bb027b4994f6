"""A tensor picks one of two softmax heads, and the loss is of a confidently wrong example."""

import keras
import tensorflow as tf


def run():
    heads = [
        keras.layers.Dense(2, activation="softmax", kernel_initializer="identity") for _ in range(2)
    ]
    for head in heads:
        head.build((None, 2))

    @tf.function
    def step(x, y, task):
        with tf.GradientTape() as tape:
            if task == 0:
                probabilities = heads[0](x)
            else:
                probabilities = heads[1](x)
            loss = keras.losses.sparse_categorical_crossentropy(y, probabilities)
        return loss, tape.gradient(loss, heads[0].kernel)

    return step(tf.constant([[30.0, 0.0]]), tf.constant([1]), tf.constant(0))
