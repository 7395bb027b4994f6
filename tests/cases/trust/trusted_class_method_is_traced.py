"""A method of a trusted class runs only while tracing."""

import os

import tensorflow as tf

import inscope


@inscope.trust
class Host:
    def offset(self):
        return min(os.getpid(), 1)


host = Host()


@tf.function
def shift(x):
    return x + host.offset()


def run():
    return [shift(tf.constant(n)) for n in (1, 2)]
