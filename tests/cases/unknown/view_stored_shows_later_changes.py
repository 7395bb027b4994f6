"""A view of a dict is stored, and the dict then changes outside."""

import types

import tensorflow as tf


def run():
    state = types.SimpleNamespace(totals={})

    @tf.function
    def step(x):
        state.totals["a"] = x * 2
        state.view = state.totals.values()

    step(tf.constant(1))
    step(tf.constant(2))
    state.totals["b"] = 5
    return list(state.view)
