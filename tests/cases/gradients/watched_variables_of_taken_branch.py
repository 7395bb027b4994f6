"""A step decays the variables that its tape has watched, with a layer that is sometimes skipped."""

import tensorflow as tf

REFUSED = "cannot-carry"
main, extra = tf.Variable(1.0), tf.Variable(2.0)


@tf.function
def step(x):
    with tf.GradientTape() as tape:
        y = main * x
        if x > 1:
            y = y * extra
    for variable in tape.watched_variables():
        variable.assign(0.9 * variable)
    return y


def run():
    return [step(tf.constant(x)) for x in (0.5, 2.0, 0.5)], main, extra
