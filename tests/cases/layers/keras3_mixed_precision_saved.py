"""A Keras 3 mixed precision layer with a compiled call is saved."""

import tempfile

import keras
import tensorflow as tf

EAGER_CALLS = 1


class Project(keras.layers.Layer):
    def build(self, shape):
        self.table = self.add_weight(shape=(shape[-1], 2), initializer="ones")

    @tf.function
    def call(self, inputs):
        return tf.matmul(inputs, self.table)


def run():
    keras.mixed_precision.set_global_policy("mixed_float16")
    model = keras.Sequential([keras.Input((3,)), Project()])
    x, folder = tf.constant([[1.0, 2.0, 4.0]]), tempfile.mkdtemp()
    before = model(x)
    model.export(folder, verbose=False)
    loaded = tf.saved_model.load(folder)
    return before, loaded.serve(x)
