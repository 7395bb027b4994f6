"""Each trip of a tensor loop makes a metric of its own."""

import tensorflow as tf
import tf_keras as keras

REFUSED = "variable"


@tf.function
def means(rows):
    found = []
    for row in rows:
        metric = keras.metrics.Mean()
        metric.update_state(row)
        found.append(metric.result())
    return found


def run():
    return means(tf.reshape(tf.range(200.0), [100, 2]))
