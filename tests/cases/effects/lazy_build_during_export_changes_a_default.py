"""A factor that is set with a lazily made variable is exported, and stays on the object."""

import tempfile

import tensorflow as tf


class Projection(tf.Module):
    def __init__(self):
        self.kernel, self.scale = None, 1.0

    @tf.function(input_signature=[tf.TensorSpec([None, 4])])
    def __call__(self, x):
        if self.kernel is None:
            self.scale = x.shape[-1] ** -0.5
            self.kernel = tf.Variable(tf.ones([x.shape[-1], 1]))
        return x @ self.kernel * self.scale


def run():
    module = Projection()
    with tempfile.TemporaryDirectory() as folder:
        module.__call__.get_concrete_function()
        tf.saved_model.save(module, folder)
        served = tf.saved_model.load(folder)(tf.ones([1, 4]))
    return served, module(tf.ones([1, 4])), module.scale
