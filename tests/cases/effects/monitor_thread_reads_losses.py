"""A monitor reads a model's losses while a step is traced."""

import threading

import keras
import tensorflow as tf


def run():
    layer, errors, done = keras.layers.ActivityRegularization(l2=0.1), [], threading.Event()
    layer(tf.ones([1, 2]))

    def watch():
        while not done.wait(0.0005):
            try:
                [float(v) for v in layer.losses]
            except Exception as error:
                errors.append(type(error).__name__)

    @tf.function
    def step(x):
        x = layer(x)
        for _ in range(60):
            x = tf.sin(x)
        return x

    thread = threading.Thread(target=watch)
    thread.start()
    step(tf.ones([1, 2]))
    done.set()
    thread.join()
    return errors[:1]
