"""An eager tape differentiates the loss of a compiled function that also returns a mean over no
positives.
"""

import tensorflow as tf

weight = tf.Variable([1.0, 2.0])


@tf.function
def forward(x, positive):
    errors = (weight * x) ** 2
    return tf.reduce_mean(errors), tf.reduce_sum(errors * positive) / tf.reduce_sum(positive)


def run():
    with tf.GradientTape() as tape:
        loss, on_positives = forward(tf.constant([0.5, 1.0]), tf.zeros(2))
    return tape.gradient(loss, weight), on_positives
