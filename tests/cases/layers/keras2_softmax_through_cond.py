"""One of two heads is picked by tf.cond, and only one is a Keras softmax."""

import tensorflow as tf
import tf_keras as keras


def run():
    head = keras.layers.Dense(2, activation="softmax", kernel_initializer="identity")
    head.build((None, 2))

    @tf.function
    def loss(x, task):
        p = tf.cond(task == 0, lambda: head(x), lambda: tf.nn.softmax(x))
        return keras.losses.sparse_categorical_crossentropy(tf.constant([1]), p)

    return [loss(tf.constant([[30.0, 0.0]]), tf.constant(task)) for task in (0, 1)]
