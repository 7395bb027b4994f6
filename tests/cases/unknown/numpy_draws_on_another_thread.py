"""Another thread draws from NumPy's generator while a function is traced."""

import threading

import numpy as np
import tensorflow as tf


def run():
    stops, drawn = threading.Event(), []

    def draw():
        while not stops.wait(0.002):
            drawn.append(np.random.random())

    worker = threading.Thread(target=draw)
    worker.start()
    try:
        total = tf.function(lambda x: tf.add_n([x * k for k in range(40)]))(tf.constant(1.0))
    finally:
        stops.set()
        worker.join()
    return total, len(set(drawn)) == len(drawn)
