"""A tensor and a variable lie ten lists deep in what a call stores on a module."""

import tensorflow as tf


def nested(value):
    for _ in range(10):
        value = [value]
    return value


def run():
    module, weight = tf.Module(), tf.Variable(2.0)

    @tf.function
    def step(x):
        module.kept = nested([x * 2, weight])

    step(tf.constant(1.0))
    step(tf.constant(2.0))
    return tf.nest.flatten(module.kept), len(module.variables)
