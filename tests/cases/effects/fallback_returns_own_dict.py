"""A step with a Python random choice returns its own info dict, which the caller edits."""

import random

import tensorflow as tf

REFUSED = "unknown-call"
weight = tf.Variable(2.0)


class Net:
    def __init__(self):
        self.info = {"calls": 0}

    @tf.function
    def __call__(self, x):
        self.info["calls"] += 1
        return weight * x * random.choice([1.0, 2.0]), self.info


def run():
    net = Net()
    _, info = net(tf.constant(1.0))
    info["calls"] = 10
    net(tf.constant(1.0))
    return net.info
