"""Nadam keeps a Python counter that a `tf.cond` advances."""

import numpy as np
import tf_keras as keras


def run():
    keras.utils.set_random_seed(0)
    x = np.random.randn(8, 3).astype("float32")
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Nadam(0.1), "mse")
    return model.fit(x, x[:, :1], 2, 2, 0, shuffle=False).history, model.get_weights()
