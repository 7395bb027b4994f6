"""A configurable class is made under two gin scopes, and a binding changes between calls."""

import gin
import tensorflow as tf


@gin.configurable
class Scale:
    def __init__(self, rate=1.0):
        self.rate = rate


gin.parse_config(["Scale.rate = 2.0", "fast/Scale.rate = 5.0"])


@tf.function
def forward(x):
    with gin.config_scope("fast"):
        x = x * Scale().rate
    return x + Scale().rate


def run():
    before = [forward(tf.constant(1.0)) for _ in range(2)]
    gin.bind_parameter("Scale.rate", 7.0)
    return before, forward(tf.constant(1.0))
