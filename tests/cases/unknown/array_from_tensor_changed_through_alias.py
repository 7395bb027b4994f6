"""An array that came from a tensor is changed in place, and read through a second name."""

import tensorflow as tf

REFUSED = "host-read"
kept = []


@tf.function
def note(x):
    values = x.numpy().copy()
    kept.append(values)
    values += 1


def run():
    note(tf.ones(2))
    return kept
