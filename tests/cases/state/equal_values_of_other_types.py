"""A setting moves among 1, 1.0, True, -0.0, NaN and a huge integer between calls."""

import math

import numpy as np
import tensorflow as tf


class Settings:
    k = 1


@tf.function
def apply():
    k = Settings.k
    Settings.double = k + k
    return tf.constant(k), tf.constant(math.copysign(1.0, k))


def run():
    seen = []
    for k in (1, 1.0, True, 0.0, -0.0, float("nan"), 2**40, 3, np.float64(2), np.int8(4), 1):
        Settings.k = k
        seen.append((apply(), repr(Settings.double)))
    return seen
