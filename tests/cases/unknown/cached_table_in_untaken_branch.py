"""A cached helper that counts its builds is only called in a branch that is not taken at first."""

import functools

import numpy as np
import tensorflow as tf

EAGER_CALLS = 1
REFUSED = "unknown-call"
builds = []


@functools.lru_cache(maxsize=None)
def positions(length):
    builds.append(length)
    return np.arange(length, dtype="float32")


@tf.function
def encode(x, use_positions):
    if use_positions:
        x = x + positions(3)
    return x


def run():
    first = encode(tf.ones(3), tf.constant(False))
    before = list(builds)
    return first, before, encode(tf.ones(3), tf.constant(True)), builds
