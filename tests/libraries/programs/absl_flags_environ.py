"""A flag and an environment variable are read inside a tf.function."""

import os

import tensorflow as tf
from absl import flags

values = flags.FlagValues()
flags.DEFINE_float("rate", 2.0, "The gain.", flag_values=values)
values(["program"])


@tf.function
def forward(x):
    return x * values.rate + float(os.environ.get("A_MISSING_OFFSET", "1"))


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
