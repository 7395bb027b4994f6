"""A step prints a Keras variable and formats a plain one, on both sides of an update."""

import contextlib
import io

import keras
import tensorflow as tf

weight, count = keras.Variable([1.0, 2.0], name="weight"), tf.Variable(0, name="count")


@tf.function
def step():
    print(weight, f"{count!r} {[count]}")
    weight.assign(weight * 2)
    count.assign_add(1)
    print(repr(weight), count)


def run():
    with contextlib.redirect_stdout(io.StringIO()) as text:
        step(), step()
    return text.getvalue()
