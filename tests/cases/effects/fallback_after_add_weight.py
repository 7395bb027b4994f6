"""A layer adds a weight on its first call and then tallies its predicted class in a dict."""

import collections

import tensorflow as tf
import tf_keras as keras

REFUSED = "host-read"


class Lazy(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.gain = None

    def call(self, x):
        if self.gain is None:
            self.gain = self.add_weight("gain", (2,), initializer="ones")
        return x * self.gain


def run():
    layer, votes = Lazy(), collections.Counter()

    @tf.function
    def step(x):
        votes[int(tf.argmax(layer(x)))] += 1

    for _ in range(2):
        step(tf.constant([1.0, 2.0]))
    return len(layer.weights), dict(votes)
