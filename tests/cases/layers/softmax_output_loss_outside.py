"""A compiled softmax goes to an eager cross-entropy, on a confidently wrong example."""

import tensorflow as tf
import tf_keras as keras


def run():
    head = keras.layers.Dense(2, activation="softmax", kernel_initializer="identity")
    forward = tf.function(lambda x: head(x))
    with tf.GradientTape() as tape:
        probabilities = forward(tf.constant([[30.0, 0.0]]))
        loss = keras.losses.sparse_categorical_crossentropy([1], probabilities)
    return loss, tape.gradient(loss, head.kernel)
