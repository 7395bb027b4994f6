"""A layer's build registers itself in a global list, and the step then reads the clock."""

import time

import keras
import tensorflow as tf

REFUSED = "unknown-call"
registry = []


class Gain(keras.layers.Layer):
    builds = 0

    def build(self, shape):
        registry.append(self.name)
        Gain.builds += 1
        self.gain = self.add_weight(shape=shape[-1:], initializer="random_normal")

    def call(self, x):
        return x * self.gain


def run():
    keras.utils.set_random_seed(0)
    layer = Gain()

    @tf.function
    def step(x):
        y = layer(x)
        return y * (time.time() > 0)

    return step(tf.ones([1, 2])), registry, Gain.builds, len(layer.weights)
