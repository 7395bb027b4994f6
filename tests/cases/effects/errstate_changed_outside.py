"""NumPy's errors are raised for one call only."""

import numpy as np
import tensorflow as tf


def run():
    config = {"rate": 0.0}
    step = tf.function(lambda x: x + np.float32(1) / np.float32(config["rate"]))
    with np.errstate(all="ignore"):
        first = step(tf.ones(1))
    try:
        with np.errstate(all="raise"):
            step(tf.ones(1))
    except FloatingPointError:
        return first, "raised"
    return first, "passed"
