"""The first trip of a tensor loop makes a metric and builds a layer, and later trips use them."""

import collections

import tensorflow as tf
import tf_keras as keras

meters = collections.defaultdict(keras.metrics.Mean)
layer = keras.layers.Dense(1, kernel_initializer="ones")


@tf.function
def epoch(rows, count):
    for index in tf.range(count):
        meters["loss"].update_state(layer(rows[index]))
    return meters["loss"].result()


def run():
    rows = tf.reshape(tf.range(8.0), [4, 1, 2])
    return [epoch(rows, tf.constant(count)) for count in (3, 4)]
