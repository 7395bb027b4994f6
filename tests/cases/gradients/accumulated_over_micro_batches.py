"""Each micro-batch has its own tape, and a gradient that is None is not added to its total."""

import tensorflow as tf

experts = [tf.Variable(1.0), tf.Variable(2.0)]


@tf.function
def totals(batches):
    sums = [None, None]
    for x in batches:
        with tf.GradientTape() as tape:
            loss = (experts[0] * x) ** 2 if x > 0 else (experts[1] * x) ** 2
        for index, gradient in enumerate(tape.gradient(loss, experts)):
            if gradient is not None:
                sums[index] = gradient if sums[index] is None else sums[index] + gradient
    return sums


def run():
    return [totals(tf.constant(xs)) for xs in ([1.0, 2.0], [1.0, -2.0], [-1.0, -2.0])]
