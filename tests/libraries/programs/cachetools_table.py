"""A table is kept in an LRU cache of cachetools."""

import cachetools
import numpy as np
import tensorflow as tf


@cachetools.cached(cachetools.LRUCache(maxsize=2))
def positions(length):
    return np.arange(length, dtype="float32")


@tf.function
def forward(x):
    return x + positions(x.shape[0])


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
