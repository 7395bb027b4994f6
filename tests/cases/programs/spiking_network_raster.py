"""Spiking layers keep voltages, a surrogate gradient and a raster of spikes."""

import numpy as np
import tensorflow as tf


@tf.custom_gradient
def spike(v):
    return tf.cast(v > 0, tf.float32), lambda g: g / (1 + 5 * tf.abs(v)) ** 2


class Neurons(tf.Module):
    def __init__(self, seed):
        self.w = tf.Variable(tf.random.stateless_normal([2, 2], [seed, 1]))
        self.reset()

    def reset(self):
        self.v, self.raster = 0, []

    def __call__(self, x):
        self.v = 0.8 * self.v + x @ self.w
        out = spike(self.v - 0.3)
        self.v *= 1 - out
        self.raster += [out]
        return out


def run():
    layers = [Neurons(1), Neurons(2)]

    @tf.function
    def step(xs):
        for layer in layers:
            layer.reset()
        with tf.GradientTape() as tape:
            for x in xs:
                for layer in layers:
                    x = layer(x)
            loss = sum(tf.reduce_mean((tf.stack(n.raster) - 0.2) ** 2) for n in layers)
        return loss, tape.gradient(loss, [n.w for n in layers])

    out = [step(tf.constant(np.random.randn(n, 1, 2), tf.float32)) for n in (4, 6, 4)]
    return out, [(n.v, list(n.raster)) for n in layers]
