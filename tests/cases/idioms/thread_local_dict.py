"""A setting is looked up in the __dict__ of a threading.local."""

import threading

import tensorflow as tf

settings = threading.local()


@tf.function
def forward(x):
    return x * settings.__dict__.get("rate", 2.0)


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
