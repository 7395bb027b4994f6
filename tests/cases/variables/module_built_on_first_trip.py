"""A tf.Module builds lazily in a tensor loop, and stores its input size beside its weight."""

import tensorflow as tf


def run():

    class A(tf.Module):
        def __call__(s, x):
            if not hasattr(s, "w"):
                s.n = x.shape[-1]
                s.w = tf.Variable(tf.ones([s.n]))
            return x * s.w / s.n

    a = A()

    @tf.function
    def f(xs):
        s = 0.0
        for x in xs:
            s += a(x)
        return s

    return f(tf.ones([3, 2]))
