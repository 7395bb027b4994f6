"""A first call starts a variable from a batch in an init scope, and then draws a number."""

import random
import types

import tensorflow as tf

EAGER_CALLS = 1
batches = iter(tf.data.Dataset.from_tensor_slices([1.0, 2.0, 3.0]))
state = types.SimpleNamespace(mean=None)


@tf.function
def step(x):
    if state.mean is None:
        with tf.init_scope():
            state.mean = tf.Variable(next(batches))
    return x - state.mean + random.random()


def run():
    return step(tf.constant(0.0)), state.mean, next(batches)
