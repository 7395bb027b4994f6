"""A custom loop's compiled epoch reports its loss to a Keras History callback."""

import tensorflow as tf
import tf_keras as keras

REFUSED = "eager-only"


def run():
    history = keras.callbacks.History()
    history.set_model(keras.Sequential())
    history.on_train_begin()

    @tf.function
    def epoch(x):
        history.on_epoch_end(0, {"loss": tf.reduce_sum(x)})

    for k in range(5):
        epoch(tf.constant([1.0, k]))
    return history.history
