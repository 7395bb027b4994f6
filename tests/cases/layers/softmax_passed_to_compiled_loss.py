"""An eager classifier's output goes to a compiled loss, as does a plain tensor."""

import keras
import tensorflow as tf


@tf.function
def loss(p):
    return keras.losses.sparse_categorical_crossentropy(tf.constant([1]), p)


def run():
    head = keras.layers.Dense(2, activation="softmax", kernel_initializer="identity")
    x = tf.constant([[30.0, 0.0]])
    plain = [loss(tf.nn.softmax(x)) for _ in range(2)]
    with tf.GradientTape() as tape:
        value = loss(head(x))
    return plain, value, tape.gradient(value, head.kernel), loss(tf.nn.softmax(x))
