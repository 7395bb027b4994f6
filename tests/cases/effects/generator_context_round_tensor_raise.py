"""A step raises under a tensor's condition, inside a contextmanager that tracks its depth."""

import contextlib

import tensorflow as tf

state = {"depth": 0, "closed": 0}


@contextlib.contextmanager
def scope():
    state["depth"] += 1
    try:
        yield
    finally:
        state["depth"] -= 1
        state["closed"] += 1


@tf.function
def step(loss):
    with scope():
        if loss > 10:
            raise ValueError("diverged")
        return loss * 2


def run():
    return [step(tf.constant(1.0)) for _ in range(3)], state
