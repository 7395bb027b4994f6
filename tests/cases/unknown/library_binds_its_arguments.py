"""A metric library checks its arguments with inspect.Signature.bind, and is given .numpy()."""

import inspect

import tensorflow as tf


def peak(values, scale=2.0):
    return float(values.max()) * scale


@tf.function
def score(x):
    bound = inspect.signature(peak).bind(x.numpy())
    bound.apply_defaults()
    return peak(*bound.args)


def run():
    return [score(tf.constant([1.0, k])) for k in (3.0, 5.0)]
