"""A py_function sets a threshold variable that the step reads before and after it."""

import numpy as np
import tensorflow as tf

threshold = tf.Variable(1.0)


def calibrate(scores):
    threshold.assign(np.median(scores.numpy()))


@tf.function
def step(scores):
    before = threshold + 0.0
    tf.py_function(calibrate, [scores], [])
    return before, threshold + 0.0


def run():
    return [step(tf.constant([1.0, 5.0, 9.0]) * k) for k in (1, 2, 3)]
