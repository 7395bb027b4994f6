"""The backend's noise is added only in some steps."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


@tf.function
def step(x):
    if x > 0:
        x += keras.backend.random_uniform([])
    return keras.backend.dropout(x * tf.ones(4), 0.5)


def run():
    keras.utils.set_random_seed(1)
    return [step(tf.constant(x)) for x in (1.0, -1.0, 2.0)], np.random.rand()
