"""A Keras layer of TensorFlow Probability gives a distribution, which scores the targets."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
import tensorflow_probability as tfp
import tf_keras


def run():
    dense = tf_keras.layers.Dense(2, kernel_initializer="ones")
    head = tfp.layers.IndependentNormal(1)

    @tf.function
    def loss(x):
        return -tf.reduce_mean(head(dense(x)).log_prob(x[:, :1]))

    return [loss(tf.random.stateless_normal([4, 2], [k, 1])) for k in range(3)]
