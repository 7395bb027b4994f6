"""A seeded generator is made and stored on the first call, and drawn from on each."""

import numpy as np
import tensorflow as tf

REFUSED = "unknown-call"
state = {}


@tf.function
def forward(x):
    if "generator" not in state:
        state["generator"] = np.random.default_rng(0)
    return x * state["generator"].random()


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
