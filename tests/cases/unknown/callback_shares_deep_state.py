"""A callback changes a counter that lies six objects deep, and that the function reads."""

import types

import tensorflow as tf

REFUSED = "callback-state"
counter = types.SimpleNamespace(count=0)
deep = [{"a": [{"b": (types.SimpleNamespace(inner=[counter]),)}]}]


def bump():
    deep[0]["a"][0]["b"][0].inner[0].count += 1


@tf.function
def forward(x):
    tf.py_function(bump, [], [])
    return x * counter.count


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
