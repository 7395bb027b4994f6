"""A label chosen by tensor branches indexes tables of gains, functions and counts."""

import collections

import tensorflow as tf

GAINS = {"low": 0.5, "mid": 1.0, "high": 2.0}
SHAPES = {"low": tf.sin, "mid": tf.tanh, "high": tf.square}
counts, events = collections.Counter(), []


@tf.function
def respond(x):
    if x < 1.0:
        level = "low"
    elif x < 3.0:
        level = "mid"
    else:
        level = "high"
    counts[level] += 1
    events.append(f"{level.upper()}!")
    return GAINS[level] * SHAPES[level](x), level.startswith("h")


def run():
    out = [respond(tf.constant(x)) for x in (2.0, 0.5, 4.0, 0.1)]
    return out, list(counts.items()), events
