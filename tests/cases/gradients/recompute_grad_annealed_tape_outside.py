"""A block under recompute_grad reads a temperature that is annealed between steps, with an eager
tape.
"""

import tensorflow as tf

weight, settings = tf.Variable(2.0), {"temperature": 1.0}


@tf.recompute_grad
def block(x):
    return tf.tanh(weight * x / settings["temperature"])


@tf.function
def forward(x):
    return block(x) ** 2


def run():
    gradients = []
    for _ in range(5):
        with tf.GradientTape() as tape:
            loss = forward(tf.constant(0.2))
        gradients.append(tape.gradient(loss, weight))
        settings["temperature"] *= 0.7
    return gradients
