"""An array is cleaned in place only in a branch that is not taken."""

import numpy as np
import tensorflow as tf

REFUSED = "unknown-call"


def run():
    scores = np.array([np.nan, 1.0])

    @tf.function
    def step(epoch):
        if epoch > 5:
            np.nan_to_num(scores, copy=False)

    step(tf.constant(1))
    return scores
