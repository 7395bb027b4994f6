"""A module's list holds numbers first and a variable last, which is then replaced."""

import tensorflow as tf

module = tf.Module()
module.parts = [*range(9), tf.Variable(1.0)]


@tf.function
def forward():
    return tf.add_n([tf.identity(v) for v in module.variables])


def run():
    before = forward()
    module.parts[-1] = tf.Variable(5.0)
    return before, forward()
