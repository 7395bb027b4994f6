"""operator.methodcaller appends to a list that outlives the call."""

import operator

import tensorflow as tf


def run():
    events = []
    note = operator.methodcaller("append", "step")

    @tf.function
    def step(x):
        note(events)
        return x * len(events)

    return [step(tf.constant(1.0)) for _ in range(3)], events
