"""A saved module asserts that its input is finite before it adds it."""

import contextlib
import tempfile

import numpy as np
import tensorflow as tf

EAGER_CALLS = 1


class Sum(tf.Module):
    def __init__(self):
        self.total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([])])
    def add(self, x):
        tf.debugging.assert_all_finite(
            tf.reduce_sum(tf.fill([300, 300], x) @ tf.ones([300, 300])), "x"
        )
        self.total.assign_add(x)


def run():
    with tempfile.TemporaryDirectory() as folder:
        module = Sum()
        tf.saved_model.save(module, folder)
        module = module if tf.config.functions_run_eagerly() else tf.saved_model.load(folder)
        for x in (1.0, np.nan, 2.0):
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                module.add(tf.constant(x))
        return module.total + 0
