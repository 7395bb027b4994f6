"""A monitor reads a weight-normalised kernel while the step is traced."""

import threading

import keras
import tensorflow as tf


def run():
    layer, v, bad, done = keras.layers.Dense(2), tf.Variable(tf.ones([2])), [], threading.Event()
    layer.build((1, 2))
    layer.bias = None

    def watch():
        while not done.wait(0.0005):
            if layer.bias is not None and not hasattr(layer.bias, "numpy"):
                bad.append(1)

    @tf.function
    def step(x):
        layer.bias = tf.nn.l2_normalize(v)
        for _ in range(20):
            x = layer(x)
        return x

    thread = threading.Thread(target=watch)
    thread.start()
    step(tf.ones([1, 2]))
    done.set()
    thread.join()
    return bool(bad)
