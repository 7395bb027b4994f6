"""A function switches Keras's float type after its first use."""

import keras
import tensorflow as tf

REFUSED = "eager-only"


@tf.function
def ones():
    made = keras.ops.ones((1,))
    keras.config.set_floatx("float64")
    return made


def run():
    seen = []
    for _ in range(3):
        keras.config.set_floatx("float32")
        seen += [ones(), keras.config.floatx()]
    return seen
