"""A read-only proxy of a dict shows what is changed in the dict behind it."""

import types

import tensorflow as tf


def run():
    settings = {"scale": 2.0}
    config = types.MappingProxyType(settings)

    @tf.function
    def step(x):
        return x * config["scale"] + config.get("shift", 0.0) + len(config)

    seen = [step(tf.constant(1.0))]
    settings["scale"] = 3.0
    seen.append(step(tf.constant(1.0)))
    settings["shift"] = 1.0
    return [*seen, step(tf.constant(1.0))]
