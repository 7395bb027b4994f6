"""A loss weights its errors with NumPy ufuncs applied straight to the labels."""

import keras
import numpy as np
import tensorflow as tf

REFUSED = "host-read"


def weighted(y_true, y_pred):
    weight = np.add(1.0, np.abs(y_true))
    return tf.reduce_mean(weight * tf.square(y_true - y_pred))


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(8, 3).astype("float32")
    y = x[:, :1] - x[:, 1:2]
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", weighted)
    history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return history.history, model.get_weights()
