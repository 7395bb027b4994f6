"""A step builds its layers on first use and then adds Python random noise."""

import random

import keras
import tensorflow as tf

REFUSED = "unknown-call"


class Net:
    def __init__(self):
        self.layers = []

    @tf.function
    def __call__(self, x):
        if not self.layers:
            self.layers += [keras.layers.Dense(2), keras.layers.Dense(1)]
        for layer in self.layers:
            x = layer(x)
        return x + random.random()


def run():
    keras.utils.set_random_seed(0)
    net = Net()
    return [net(tf.ones([1, 2])) for _ in range(2)], [layer.name for layer in net.layers]
