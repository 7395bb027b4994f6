"""A cross layer and a ranking task of TensorFlow Recommenders give a loss and update a metric."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
import tensorflow_recommenders as tfrs
import tf_keras


def run():
    cross, error = (
        tfrs.layers.dcn.Cross(kernel_initializer="ones"),
        tf_keras.metrics.MeanAbsoluteError(),
    )
    task = tfrs.tasks.Ranking(tf_keras.losses.MeanSquaredError(), metrics=[error])

    @tf.function
    def loss(x):
        return task(x[:, :1], tf.reduce_sum(cross(x, x), 1, keepdims=True))

    return [loss(tf.random.stateless_normal([4, 2], [k, 1])) for k in range(3)], error.result()
