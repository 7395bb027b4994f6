"""A module remembers the shape of its last input, and resets when that changes."""

import tensorflow as tf


class Smoother(tf.Module):
    shape, resets = None, 0

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def __call__(self, x):
        if x.shape != self.shape:
            self.shape, self.resets, self.mean = x.shape, self.resets + 1, tf.zeros(x.shape)
        self.mean = 0.5 * self.mean + x
        return self.mean


def run():
    smoother = Smoother()
    return (
        [smoother(tf.ones([n, 2])) for n in (2, 2, 3, 3, 2)],
        smoother.resets,
        smoother.shape.as_list(),
    )
