"""The text of a range whose end changes on each call is that of a range."""

import types

import tensorflow as tf


def run():
    state = types.SimpleNamespace(count=0, log=[])

    @tf.function
    def step():
        state.count += 1
        state.log.append(f"{range(state.count)}")

    for _ in range(5):
        step()
    return state.log
