"""Forward mode goes over a tape's gradient inside a compiled function."""

import tensorflow as tf

weight = tf.Variable([0.5, 2.0])


def loss_of(x):
    return tf.reduce_sum(tf.sin(weight * x) ** 2)


def product(function, x):
    with tf.autodiff.ForwardAccumulator(weight, tf.ones(2)) as accumulator:
        with tf.GradientTape() as tape:
            loss = function(x)
        gradient = tape.gradient(loss, weight)
    return accumulator.jvp(gradient)


def run():
    x = tf.constant(0.7)
    return tf.function(lambda x: product(loss_of, x))(x)
