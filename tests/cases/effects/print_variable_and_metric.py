"""A step prints a variable before and after it changes, and captures its own output once."""

import contextlib
import io

import tensorflow as tf

w = tf.Variable(1.0)


@tf.function
def step(x):
    print("before", w.numpy(), f"{float(w):.1f}")
    w.assign_add(x)
    print("after", w.numpy(), w)


def run():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        for x in (1.5, 2.0, 4.0):
            step(tf.constant(x))
    return output.getvalue()
