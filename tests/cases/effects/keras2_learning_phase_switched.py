"""The learning phase is switched round a model with batch normalization."""

import tensorflow as tf
import tf_keras as keras


def run():
    norm = keras.layers.BatchNormalization()
    x = tf.constant([[1.0], [3.0]])
    norm(x)
    step, seen = tf.function(lambda x: norm(x)), []
    for phase in (0, 1, 0):
        keras.backend.set_learning_phase(phase)
        seen.append(step(x))
    return seen
