"""A dataset made with tf.numpy_function has no static shapes, and is fitted."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

REFUSED = "eager-only"


def example(i):
    return np.float32([i, 1, -i]) / 4, np.int64(i % 2)


def run():
    keras.utils.set_random_seed(1)
    data = tf.data.Dataset.range(8)
    data = data.map(lambda i: tf.numpy_function(example, [i], [tf.float32, tf.int64])).batch(4)
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model.fit(data, epochs=2, verbose=0).history, model.get_weights()
