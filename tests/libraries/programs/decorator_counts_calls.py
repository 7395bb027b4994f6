"""A decorator that the decorator package made, and a deprecated function, are called."""

import warnings

import decorator
import deprecated
import tensorflow as tf

calls = []


@decorator.decorator
def counted(function, *args, **kwargs):
    calls.append(function.__name__)
    return function(*args, **kwargs)


@counted
def scaled(x, rate=2.0):
    return x * rate


@deprecated.deprecated(reason="use scaled")
def doubled(x):
    return x * 2


@tf.function
def forward(x):
    return doubled(scaled(x, rate=3.0))


def run():
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        results = [forward(tf.constant(k)) for k in (1.0, 2.0, 3.0)]
    return results, calls, sum("use scaled" in str(each.message) for each in shown)
