"""Layers make their variables on first use, which is inside a tensor loop under a tape."""

import tensorflow as tf


class Linear(tf.Module):
    def __init__(self, width):
        self.width, self.w = width, None

    def __call__(self, x):
        if self.w is None:
            self.w = tf.Variable(tf.random.stateless_normal([x.shape[-1], self.width], [1, 2]))
        return tf.tanh(x @ self.w)


class Net(tf.Module):
    def __init__(self):
        self.layers = [Linear(3), Linear(2)]

    @tf.function
    def step(self, xs):
        with tf.GradientTape() as tape:
            loss = 0
            for x in xs:
                loss += tf.reduce_sum(self.layers[1](self.layers[0](x)))
        return loss, tape.gradient(loss, self.trainable_variables)


def run():
    net, xs = Net(), tf.reshape(tf.range(12.0) / 9, [3, 2, 2])
    return net.step(xs), net.step(-xs)
