"""The first two trips of a tensor loop each add a variable to a list."""

import tensorflow as tf


def run():
    L = []

    @tf.function
    def f(xs):
        for x in xs:
            if len(L) < 2:
                L.append(tf.Variable(0.0))
            for v in L:
                v.assign_add(x)

    f(tf.constant([1.0, 2.0, 4.0]))
    return [v + 0 for v in L]
