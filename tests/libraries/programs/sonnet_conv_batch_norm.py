"""A Sonnet convolution with batch normalization updates its moving averages."""

import sonnet as snt
import tensorflow as tf


def run():
    conv = snt.Conv2D(2, 2, w_init=snt.initializers.Constant(0.3))
    norm, average = snt.BatchNorm(True, True), snt.ExponentialMovingAverage(0.9)

    @tf.function
    def step(x, is_training):
        return average(tf.reduce_mean(snt.flatten(norm(conv(x), is_training)) ** 2))

    images = [tf.random.stateless_normal([2, 3, 3, 1], [k, 1]) for k in range(3)]
    return [step(x, True) for x in images], step(images[0], False), norm.moving_mean.value
