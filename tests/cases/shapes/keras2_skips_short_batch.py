"""A loss skips the short last batch by comparing shape[0]."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


def per_example(y_true, y_pred):
    total = tf.reduce_sum(tf.square(y_true - y_pred))
    return total / 4 if y_true.shape[0] == 4 else 0.0 * total


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(10, 3).astype("float32")
    y = x[:, :1] - x[:, 1:2]
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", per_example)
    history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return history.history, model.get_weights()
