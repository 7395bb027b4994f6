"""Steps whose loss is not finite are skipped with continue."""

import tensorflow as tf

w = tf.Variable(0.5)


@tf.function
def f(xs):
    with tf.GradientTape() as t:
        total = 0.0
        for x in xs:
            loss = (w * x) ** 2
            if not tf.math.is_finite(loss):
                continue
            total += loss
    return t.gradient(total, w)


def run():
    return f(tf.constant([1.0, float("nan"), 2.0]))
