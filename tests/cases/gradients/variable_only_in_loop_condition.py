"""A variable used only in a loop's condition or behind stop_gradient has no gradient."""

import tensorflow as tf

w, limit, t = tf.Variable(1.5), tf.Variable(4.0), tf.Variable(1.0)


@tf.function
def f(x):
    with tf.GradientTape() as tape:
        while x < limit:
            x = x * w + tf.stop_gradient(t * 1)
    return tape.gradient(x, [w, limit, t])


def run():
    return f(tf.constant(1.0))
