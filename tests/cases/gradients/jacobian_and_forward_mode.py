"""A Jacobian and a forward derivative are taken through a list collected in a loop."""

import tensorflow as tf


def path(x, n):
    states = [x]
    for _ in tf.range(n):
        states.append(tf.sin(states[-1]) * x[::-1])
    return tf.stack(states)


@tf.function
def jacobian(x, n):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.reduce_sum(path(x, n), 0)
    return tape.jacobian(y, x)


def run():
    x, compiled = tf.constant([0.4, 0.9]), tf.function(path)
    with tf.autodiff.ForwardAccumulator(x, tf.ones(2)) as forward:
        y = compiled(x, tf.constant(2))
    return jacobian(x, tf.constant(3)), forward.jvp(y)
