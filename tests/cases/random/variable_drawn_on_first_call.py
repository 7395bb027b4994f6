"""A module makes its weights from tf.random on its first call, between two draws."""

import tensorflow as tf

EAGER_CALLS = 1


class Noisy(tf.Module):
    weight = None

    @tf.function
    def __call__(self, x):
        x += tf.random.normal([2])
        if self.weight is None:
            self.weight = tf.Variable(tf.random.normal([2]))
            self.bias = tf.Variable(lambda: tf.random.normal([2]))
        return x * self.weight + self.bias + tf.random.normal([2])


def run():
    tf.random.set_seed(4)
    model = Noisy()
    return [model(tf.ones(2)) for _ in range(3)]
