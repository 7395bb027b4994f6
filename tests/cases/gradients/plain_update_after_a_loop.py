"""A hand-written step takes for granted that a loop's gradients are there."""

import tensorflow as tf

weights = [tf.Variable(0.5), tf.Variable(0.2), tf.Variable(0.1), tf.Variable(0.3)]


@tf.function
def step(trips):
    with tf.GradientTape() as tape:
        state = tf.constant(1.0)
        for _ in tf.range(trips):
            state = tf.sin(state * weights[0] + weights[1]) * weights[2] + weights[3]
    gradients = tape.gradient(state, weights)
    flat = tf.concat([tf.reshape(g, [-1]) for g in gradients], 0)
    shapes = [g.shape.rank for g in gradients]
    doubled = tf.nest.map_structure(lambda g: 2 * g, gradients)
    for weight, gradient in zip(weights, gradients):
        weight.assign_sub(0.1 * gradient)
    return flat, tf.stack(gradients), tf.add_n(gradients), shapes, doubled


def run():
    return [step(tf.constant(trips)) for trips in (2, 1)], weights
