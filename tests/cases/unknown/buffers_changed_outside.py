"""An array.array, a bytearray and a UserList grow between calls that read them."""

import array
import collections
import statistics

import numpy as np
import tensorflow as tf

REFUSED = "unknown-value"


def run():
    samples, frame, rewards = array.array("d", [1]), bytearray(b"a"), collections.UserList([1.0])

    @tf.function
    def step(x):
        return x * float(np.mean(samples)), tf.constant(bytes(frame)), x * statistics.mean(rewards)

    seen = []
    for _ in range(3):
        seen.append(step(tf.constant(1.0)))
        samples.append(9)
        frame.append(65)
        rewards.append(5.0)
    return seen
