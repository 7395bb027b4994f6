"""A list of Python floats grows from outside and is averaged in several ways."""

import math
import statistics

import numpy as np
import tensorflow as tf

MAX_TRACES = 8
rewards = []


@tf.function
def normalise(x):
    spread = statistics.pstdev(rewards) + 1.0
    return (x - float(np.mean(rewards[-10:]))) / spread + max(rewards) + tf.constant(rewards)[0]


def run():
    out = []
    for i in range(30):
        rewards.append(math.sin(i))
        out.append(normalise(tf.constant(1.0)))
    return out
