"""A trusted function runs only while tracing."""

import os

import tensorflow as tf

import inscope


@inscope.trust
def offset():
    return min(os.getpid(), 1)


@tf.function
def shift(x):
    return x + offset()


def run():
    return [shift(tf.constant(n)) for n in (1, 2)]
