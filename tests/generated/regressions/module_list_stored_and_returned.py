"""The result holds numbers in a list that a loop stores on a module."""

import tensorflow as tf


class Box(tf.Module):
    def __init__(self):
        self.counts = []


box = Box()
other = Box()
weight = tf.Variable(0.5)


def build():
    @tf.function(
        input_signature=[tf.TensorSpec([]), tf.TensorSpec([], tf.int32), tf.TensorSpec([None])]
    )
    def main(x, n, xs):
        local_count = 2
        box.counts = other.counts[-2:]
        i1 = tf.constant(0)
        while i1 < n:
            i1 += 1
            box.counts = [local_count]
            weight.assign_add(tf.tanh(x))
        return box.counts, local_count

    return main, lambda: []


main, cells = build()


def state():
    return [box, other, weight, *cells()]


def drive(call):
    x, n = tf.constant(1.0), tf.constant(0)
    xs = tf.constant([0.5, 0.25, 0.5])
    call(main, x, n, xs)
    x, n = tf.constant(0.5), tf.constant(1)
    xs = tf.constant([0.25, 0.5, 2.0])
    call(main, x, n, xs)
    x, n = tf.constant(0.5), tf.constant(0)
    xs = tf.constant([-1.5, 2.0, 1.0])
    call(main, x, n, xs)
