"""A name holds a variable or a tensor, and is read before and after an assignment."""

import tensorflow as tf

REFUSED = "cannot-carry"
v = tf.Variable(1.0)


@tf.function
def f(x):
    y = v if x > 0 else x
    before = y + 0
    v.assign_add(10.0)
    return before, y + 0


def run():
    return [f(tf.constant(x)) for x in (1.0, -1.0, 2.0)]
