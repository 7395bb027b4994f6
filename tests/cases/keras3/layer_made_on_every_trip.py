"""Each trip of a tensor loop makes and updates a layer of its own."""

import keras
import tensorflow as tf

REFUSED = "variable"


@tf.function
def moving_means(batches):
    found = []
    for batch in batches:
        layer = keras.layers.BatchNormalization()
        layer(batch, training=True)
        found.append(layer.moving_mean + 0.0)
    return found


def run():
    return moving_means(tf.reshape(tf.range(200.0), [100, 2, 1]))
