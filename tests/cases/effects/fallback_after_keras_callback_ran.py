"""A step advances a Keras progress bar and then reads the clock."""

import time

import keras
import tensorflow as tf

REFUSED = "unknown-call"


def run():
    bar, times = keras.utils.Progbar(10, verbose=0), []

    @tf.function
    def step(x):
        bar.add(1)
        times.append(time.time())
        return x * 2

    for _ in range(3):
        step(tf.constant(1.0))
    return bar._seen_so_far, len(times)
