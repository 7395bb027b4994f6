"""Functions in globals are read, replaced and read again: within a call, and between two."""

import types

import tensorflow as tf

settings = types.ModuleType("settings")
settings.activation = tf.tanh
squash = tf.sigmoid


def both(x):
    return squash(x) + settings.activation(x)


@tf.function
def step(x):
    global squash
    before = both(x)
    if x > 0:
        squash, settings.activation = settings.activation, squash
        before += both(x)
        squash, settings.activation = settings.activation, squash
    return before + both(x)


@tf.function
def measure(x):
    return abs(x) + abs(x) + both(x) + both(x)


def run():
    global abs, squash
    seen = [step(tf.constant(x)) for x in (1.0, -1.0)] + [measure(tf.constant(-2.0))]
    squash = tf.cos
    seen.append(measure(tf.constant(-2.0)))
    settings.activation = tf.sin
    seen.append(measure(tf.constant(-2.0)))
    abs = tf.square
    seen.append(measure(tf.constant(-2.0)))
    del abs
    return seen, measure(tf.constant(-2.0)), step(tf.constant(2.0))
