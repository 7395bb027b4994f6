"""The rows of a tensor are zipped with an iterator that has no end."""

import itertools

import tensorflow as tf


def run():
    @tf.function
    def alternating(rows):
        total = 0.0
        for row, sign in zip(rows, itertools.cycle([1.0, -1.0])):
            total += sign * row
        return total

    return alternating(tf.range(7.0))
