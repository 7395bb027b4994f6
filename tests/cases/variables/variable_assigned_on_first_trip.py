"""A running mean is made on the first trip of a tensor loop and set to the first item."""

import tensorflow as tf


def run():

    class M:
        v = None

    m = M()

    @tf.function
    def f(xs):
        for x in xs:
            if m.v is None:
                m.v = tf.Variable(0.0)
                m.v.assign(x)
            m.v.assign(0.9 * m.v + 0.1 * x)
        return m.v + 0

    return (f(tf.constant([5.0, 1.0, 2.0])), f(tf.constant([1.0, 1.0, 1.0])))
