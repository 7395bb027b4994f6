"""A ConfigDict, with a field that refers to another, is changed between calls."""

import ml_collections
import tensorflow as tf

config = ml_collections.ConfigDict({"rate": 2.0, "model": {"depth": 2}})
config.shift = config.get_ref("rate") + 1


@tf.function
def forward(x):
    for _ in range(config.model.depth):
        x = x * config.rate + config["shift"]
    return x * config.get("absent", 1.0)


def run():
    before = forward(tf.constant(1.0))
    config.rate, config.model.depth = 3.0, 1
    return before, forward(tf.constant(1.0))
