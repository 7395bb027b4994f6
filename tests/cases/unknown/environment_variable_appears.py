"""A variable of the environment is missing on the first call, and set before the second."""

import os

import tensorflow as tf


@tf.function
def forward(x):
    return x * float(os.environ.get("A_LATE_GAIN", "1")) + float("A_LATE_GAIN" in os.environ)


def run():
    before = forward(tf.constant(1.0))
    os.environ["A_LATE_GAIN"] = "3"
    return before, forward(tf.constant(1.0))
