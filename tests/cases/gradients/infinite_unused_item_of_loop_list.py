"""A loop lists a log-likelihood for each step, the first is infinite, and only the last is the
loss.
"""

import tensorflow as tf

weight = tf.Variable(0.5)


@tf.function
def gradient(xs):
    with tf.GradientTape() as tape:
        scores = []
        for x in xs:
            scores.append(tf.math.log(weight * x))
        loss = -scores[-1]
    return tape.gradient(loss, weight)


def run():
    return gradient(tf.constant([0.0, 1.0, 2.0]))
