"""A pyramid of shrinking tensors is pushed in one loop and popped in another, with a gradient."""

import tensorflow as tf


@tf.function
def pyramid(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        h, skips = x, []
        while tf.shape(h)[0] > 1:
            skips.append(h)
            h = tf.tanh(h[::2] + h[1::2])
        while skips:
            h = tf.repeat(h, 2, axis=0) * skips.pop()
    return h, tape.gradient(h, x)


def run():
    return [pyramid(tf.reshape(tf.range(2.0 * n) / 9, [n, 2])) for n in (8, 1, 4)]
