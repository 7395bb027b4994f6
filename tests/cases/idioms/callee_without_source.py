"""A compiled function calls a helper that exec made, as at the prompt or under python -c."""

import tensorflow as tf

REFUSED = "no-source"
namespace = {}
exec("def triple(x):\n    return x * 3", namespace)
triple = namespace["triple"]


@tf.function
def forward(x):
    return triple(x)


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
