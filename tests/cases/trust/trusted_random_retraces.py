"""Trusted code draws from `random`."""

import random

import tensorflow as tf

import inscope

MAX_TRACES = 2


@inscope.trust
def offset():
    return random.randint(0, 9) * 0


@tf.function
def shift(x):
    return x + offset()


def run():
    return [shift(tf.constant(n)) for n in range(6)]
