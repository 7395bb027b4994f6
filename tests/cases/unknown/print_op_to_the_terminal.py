"""`tf.print` is told which of the terminal's streams to write to."""

import sys

import tensorflow as tf


def run():
    @tf.function
    def step(x):
        tf.print(x, output_stream=sys.stderr)
        return x + 1

    return step(tf.constant(1))
