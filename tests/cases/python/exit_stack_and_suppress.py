"""An ExitStack of temporary settings wraps a tensor loop that returns early."""

import contextlib

import tensorflow as tf

settings = {"gain": 1.0, "bias": 0.0}
exits = []


@contextlib.contextmanager
def override(key, value):
    old, settings[key] = settings[key], value
    try:
        yield
    finally:
        settings[key] = old
        exits.append(key)


@tf.function
def first_large(xs, **changes):
    with contextlib.ExitStack() as stack:
        for key, value in changes.items():
            stack.enter_context(override(key, value))
        for x in xs:
            with contextlib.suppress(KeyError):
                x += settings["missing"]
            if (y := x * settings["gain"] + settings["bias"]) > 5.0:
                return y
    return tf.constant(settings["gain"])


def run():
    xs = tf.constant([1.0, 2.0, 3.0])
    return first_large(xs, gain=3.0), first_large(xs, gain=0.5, bias=1.0), settings, exits
