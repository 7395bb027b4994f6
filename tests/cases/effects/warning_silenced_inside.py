"""Warnings are errors, and a step silences its own."""

import warnings

import tensorflow as tf


@tf.function
def step(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.warn("slow path", RuntimeWarning)
    return x


def run():
    warnings.simplefilter("error", RuntimeWarning)
    return [step(tf.constant(1)) for _ in range(2)]
