"""A loop that checks and then counts in a variable is differentiated by a tape outside."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1
w, count, state = tf.Variable(0.5), tf.Variable(0), {"trips": 0}


@tf.function
def forward(xs):
    h = 1.0
    for x in xs:
        state["trips"] += 1
        tf.debugging.assert_positive(x)
        count.assign_add(1)
        h = tf.tanh(h * w * x)
    return h


def run():
    seen = []
    for xs in ([1.0, 2.0], [-1.0, 2.0], [3.0, 1.0]):
        with contextlib.suppress(tf.errors.InvalidArgumentError), tf.GradientTape() as tape:
            seen.append(tape.gradient(forward(tf.constant(xs)), w))
    return seen, count, state
