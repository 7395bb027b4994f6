"""A step takes a second batch after using the first."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1


def run():
    batches, state = iter(tf.data.Dataset.range(9).batch(2)), {"n": 0}

    @tf.function
    def step():
        state["n"] += 1
        a = tf.reshape(next(batches), [2])
        return a + tf.reshape(next(batches), [2])

    found = []
    for _ in range(3):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            found.append(step())
    return found, state
