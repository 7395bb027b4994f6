"""`inscope.trust` on a class does not cover its methods: the call inside one is refused."""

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
