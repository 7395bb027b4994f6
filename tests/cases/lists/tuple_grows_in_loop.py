"""A tuple of hidden states grows with += in a tensor loop, as in transformer libraries."""

import tensorflow as tf


@tf.function
def f(x, n, output_hidden=True):
    hidden = () if output_hidden else None
    for _ in tf.range(n):
        if output_hidden:
            hidden += (x,)
        x = tf.sin(x)
    if output_hidden:
        hidden = hidden + (x,)
    return tuple(v for v in [x, hidden] if v is not None)


def run():
    return [f(tf.ones(2), tf.constant(n), o) for n in (0, 3) for o in (True, False)]
