"""A lock guards the read of a setting in a function that XLA compiles."""

import threading

import tensorflow as tf

lock, settings = threading.Lock(), {"rate": 2.0}


@tf.function(jit_compile=True)
def forward(x):
    with lock:
        rate = settings["rate"]
    return x * rate


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
