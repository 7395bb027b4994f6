"""A module that get_concrete_function builds keeps the size it noted beside its variable."""

import tensorflow as tf


class Flatten(tf.Module):
    kernel = None

    @tf.function
    def __call__(self, x):
        if self.kernel is None:
            self.width = x.shape[-1]
            self.kernel = tf.Variable(tf.fill([x.shape[-1]], 2.0))
        return tf.reshape(x * self.kernel, [-1, self.width])


def run():
    module = Flatten()
    concrete = module.__call__.get_concrete_function(tf.TensorSpec([None, 2, 3]))
    return concrete(tf.ones([1, 2, 3])), module(tf.ones([2, 2, 3])), module.width
