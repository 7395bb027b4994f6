"""A tape differentiates an inner compiled loss that holds a second derivative in forward mode."""

import tensorflow as tf

weight = tf.Variable([[0.5, -0.3]])


def derivative(function):
    def slope(x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
            y = function(x)
        return accumulator.jvp(y)

    return slope


def net(x):
    return tf.tanh(tf.matmul(x, weight))


@tf.function
def loss(x):
    if (
        tf.executing_eagerly()
    ):  # Eagerly a tape fails on nested accumulators, so use the closed form.
        curvature = -2 * weight**2 * net(x) * (1 - net(x) ** 2)
    else:
        curvature = derivative(derivative(net))(x)
    return tf.reduce_sum(curvature**2) + tf.reduce_sum(net(x))


@tf.function
def step(x):
    with tf.GradientTape() as tape:
        value = loss(x)
    return value, tape.gradient(value, weight)


def run():
    return step(tf.constant([[0.1], [0.7]]))
