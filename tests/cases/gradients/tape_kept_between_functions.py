"""A tape is opened in one compiled call's caller and reads state written in a loop."""

import tensorflow as tf


class Cell:
    def __init__(self):
        self.w, self.h, self.outputs = tf.Variable(0.7), tf.constant(0.1), []

    @tf.function
    def advance(self, xs):
        for x in xs:
            self.h = tf.tanh(self.w * self.h + x)
            if x > 0:
                self.outputs.append(self.h**2)

    @tf.function
    def loss(self):
        return tf.add_n(self.outputs) + self.h


def run():
    cell, seen = Cell(), []
    for _ in range(3):
        cell.outputs.clear()
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                for xs in ([0.5, -0.2, 0.3], [0.1, 0.4, -0.3], [-0.1, 0.2, 0.2], [0.3, 0.3, 0.1]):
                    cell.advance(tf.constant(xs))
                loss = cell.loss()
            first = inner.gradient(loss, cell.w)
        seen.append((loss, first, outer.gradient(first, cell.w)))
    return seen
