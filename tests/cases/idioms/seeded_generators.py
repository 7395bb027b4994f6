"""Constants come from generators that the call seeds, and from arrays that it fills in place."""

import random

import numpy as np
import tensorflow as tf


@tf.function
def forward(x):
    order, legacy = [0, 1], np.random.RandomState(3)
    random.Random(1).shuffle(order)
    table = np.random.Generator(np.random.PCG64(5)).normal(size=(2, 2))
    legacy.shuffle(table)
    np.multiply(table, legacy.uniform(), out=table)
    np.clip(table, -1, 1, table)
    np.copyto(table[0], 2.0, where=[True, False])
    return tf.linalg.matvec(table.astype("float32"), tf.gather(x, order))


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
