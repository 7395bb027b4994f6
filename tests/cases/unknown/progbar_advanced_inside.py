"""A step advances a Keras progress bar."""

import keras
import tensorflow as tf

REFUSED = "eager-only"


def run():
    bar = keras.utils.Progbar(10, verbose=0)

    @tf.function
    def step(x):
        bar.add(1)
        return x * 2

    for _ in range(7):
        step(tf.constant(1.0))
    return bar._seen_so_far
