"""A warning is first ignored, and later an error that stops a counter."""

import contextlib
import warnings

import tensorflow as tf

state = {"steps": 0}


@tf.function
def step(x):
    warnings.warn("slow path", stacklevel=2)
    state["steps"] += 1
    return x


def run():
    for action in ("ignore", "ignore", "error", "ignore"):
        with warnings.catch_warnings(), contextlib.suppress(UserWarning):
            warnings.filterwarnings(action, "slow")
            step(tf.constant(1))
    return state
