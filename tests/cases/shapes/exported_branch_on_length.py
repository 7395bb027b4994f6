"""An exported model truncates long inputs, and pads short ones."""

import tempfile

import tensorflow as tf


class Fit(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, x):
        (length,) = x.shape
        return x[:3] if length >= 3 else tf.concat([x, tf.zeros(3 - length)], 0)


def run():
    model = Fit()
    if not tf.config.functions_run_eagerly():
        folder = tempfile.mkdtemp()
        tf.saved_model.save(model, folder)
        model = tf.saved_model.load(folder)
    return [model(tf.ones(n)) for n in (1, 5)]
