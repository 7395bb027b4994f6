"""An array taken from a tensor has two names, and is changed in place through one."""

import types

import tensorflow as tf

REFUSED = "host-read"


def run():
    state = types.SimpleNamespace()

    @tf.function
    def step(x):
        state.first = second = x.numpy()
        second += 1

    step(tf.constant([1, 2]))
    return state.first
