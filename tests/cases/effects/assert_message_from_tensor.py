"""An assert in a tensor loop has a message made from values, and state before it stays."""

import tensorflow as tf

done = []


@tf.function
def check(xs):
    for i, x in enumerate(xs):
        assert x >= 0, f"item {i} is {x:.1f}"
        done.append(x)
    return len(done)


def run():
    seen = []
    for xs in ([1.0, 2.0], [3.0, -4.0], [-1.0, 5.0], [6.0, 7.0]):
        try:
            seen.append(check(tf.constant(xs)))
        except AssertionError as error:
            seen.append(str(error))
    return seen, done
