"""A temporal convolutional network takes gradient steps."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tcn
import tensorflow as tf


def run():
    net, x = tcn.TCN(nb_filters=2, dilations=(1, 2)), tf.random.stateless_normal([2, 6, 1], [1, 2])
    net(x)
    for index, weight in enumerate(net.trainable_weights):
        weight.assign(0.4 * tf.random.stateless_normal(weight.shape, [index, 7]))

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((net(x) - 1) ** 2)
        for weight, slope in zip(net.trainable_weights, tape.gradient(loss, net.trainable_weights)):
            weight.assign_sub(0.05 * slope)
        return loss

    return [step(x) for _ in range(3)]
