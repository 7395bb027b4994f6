"""A step sets the rate of a legacy optimizer from a Python counter."""

import tensorflow as tf
import tf_keras as keras

MAX_TRACES = 15


def run():
    w, optimizer, state = tf.Variable(1.0), keras.optimizers.legacy.SGD(), {"step": 0}

    @tf.function
    def step():
        state["step"] += 1
        optimizer.learning_rate = 0.1 / state["step"]
        optimizer.minimize(lambda: w**2, [w])
        return w + 0

    return [step() for _ in range(15)], optimizer.learning_rate
