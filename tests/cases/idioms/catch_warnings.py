"""A deprecated helper is called with its warning silenced, and then with it turned into an
error.
"""

import warnings

import tensorflow as tf


def old(x):
    warnings.warn("use new", DeprecationWarning, stacklevel=2)
    return x * 2


@tf.function
def forward(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        x = old(x)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="use new")
        try:
            x = old(x)
        except DeprecationWarning:
            x = x + 1
    return x


def run():
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        results = [forward(tf.constant(k)) for k in (1.0, 2.0)]
    return results, sum("use new" in str(each.message) for each in shown)
