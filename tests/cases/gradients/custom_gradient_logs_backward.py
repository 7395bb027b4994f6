"""A custom gradient records the norm of what flows back, under an outer and an inner tape."""

import tensorflow as tf

REFUSED = "callback-state"
norms = []


@tf.custom_gradient
def probe(x):
    def backward(g):
        norms.append(tf.norm(g))
        return g

    return tf.identity(x), backward


@tf.function
def forward(x):
    return tf.reduce_sum(probe(x) ** 2)


def run():
    grads = []
    for k in (1.0, 2.0, 3.0):
        x = tf.constant([k, 1.0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = forward(x)
        grads.append(tape.gradient(y, x))
    return grads, norms
