"""A block counts on its parent, which it holds through a weak proxy."""

import weakref

import tensorflow as tf


class Block:
    def __init__(self, parent):
        self.parent = weakref.proxy(parent)

    def __call__(self, x):
        self.parent.calls += 1
        return self.parent.scaled(x) * float(isinstance(self.parent, Net))


class Net:
    def __init__(self):
        self.calls, self.gain, self.block = 0, 2.0, Block(self)

    def scaled(self, x):
        return x * self.gain


def run():
    net = Net()
    forward = tf.function(lambda x: net.block(x))
    seen = [forward(tf.constant(1.0)) for _ in range(3)]
    net.gain = 5.0
    return seen, forward(tf.constant(1.0)), net.calls
