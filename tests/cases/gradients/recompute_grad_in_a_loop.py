"""A checkpointed block runs on some trips of a loop, under a tape inside and one outside."""

import tensorflow as tf

weight, other = tf.Variable(0.5), tf.Variable(2.0)
block = tf.recompute_grad(lambda x: tf.sin(x * weight))


def forward(xs):
    state = other * 1
    for x in xs:
        if x > 0:
            state = block(state + x)
    return state


def gradients(function, xs):
    with tf.GradientTape() as tape:
        loss = function(xs)
    return tape.gradient(loss, [weight, other])


def run():
    inside, compiled = tf.function(lambda xs: gradients(forward, xs)), tf.function(forward)
    inputs = tf.constant([1.0, 0.0, 2.0]), tf.zeros(3)
    return [(inside(xs), gradients(compiled, xs)) for xs in inputs]
