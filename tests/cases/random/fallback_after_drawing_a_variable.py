"""An init_scope registers a variable, in a call that is refused."""

import numpy as np
import tensorflow as tf

REFUSED = "unknown-call"


def run():
    registry = []

    @tf.function
    def step(x):
        if not registry:
            with tf.init_scope():
                registry.append(tf.Variable(tf.random.normal([])))
        return {1: 2.0}.get(int(x), 1.0) * registry[0] + np.random.rand()

    return [step(tf.constant(v)) for v in (1, 2)], len(registry)
