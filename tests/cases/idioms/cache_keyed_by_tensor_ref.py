"""Derivatives are memoised in a module-level dict under tensor.ref(), and the dict is never
cleared.
"""

import tensorflow as tf

MAX_TRACES = 3
slopes = {}


def slope(y, x):
    key = (y.ref(), x.ref())
    if key not in slopes:
        slopes[key] = 2 * y / x
    return slopes[key]


@tf.function
def forward(x):
    x = x + 1
    y = x * x
    return slope(y, x) + slope(y, x)


def run():
    return [forward(tf.constant([1.0, k])) for k in range(12)]
