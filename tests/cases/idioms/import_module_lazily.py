"""A backend is found with importlib.import_module on first use, and kept."""

import importlib

import tensorflow as tf

backends = {}


def backend(name):
    if name not in backends:
        backends[name] = importlib.import_module(name)
    return backends[name]


@tf.function
def forward(x):
    return backend("tensorflow").square(x)


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
