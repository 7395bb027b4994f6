"""A first call bumps a variable in an init scope, and then draws a Python random number."""

import random

import tensorflow as tf

REFUSED = "unknown-call"
built = tf.Variable(0)


class Net:
    ready = False

    @tf.function
    def __call__(self, x):
        if not self.ready:
            with tf.init_scope():
                built.assign_add(1)
            self.ready = True
        return x + random.randint(0, 9)


def run():
    net = Net()
    return net(tf.constant(1)), net(tf.constant(1)), built
