"""A saved model holds a function that returns the gradient of a loop."""

import tempfile

import tensorflow as tf


class Saliency(tf.Module):
    def __init__(self):
        self.weight = tf.Variable(0.5)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, xs):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            state = tf.constant(1.0)
            for x in xs:
                if x > 0:
                    state = tf.sin(state * self.weight + x)
        return tape.gradient(state, [self.weight, xs])


def run():
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(Saliency(), folder)
        return tf.saved_model.load(folder)(tf.constant([1.0, -1.0, 2.0]))
