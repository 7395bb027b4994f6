"""The arm that makes a variable on the first trip also counts and adds to a local."""

import tensorflow as tf

REFUSED = "variable"


def run():

    class M:
        v = None
        made = 0

    m = M()

    @tf.function
    def f(n):
        s = 0.0
        for i in tf.range(n):
            if m.v is None:
                m.v = tf.Variable(1.0)
                m.made += 1
                s += 100.0
            s += m.v.assign_add(1.0)
        return s

    return (f(tf.constant(3)), m.made, m.v + 0)
