"""A loop notes the first value of each sign in a dict, and stacks them in order of arrival."""

import tensorflow as tf


@tf.function
def firsts(xs):
    seen = {}
    for x in xs:
        if x > 0:
            seen.setdefault("up", x)
        else:
            seen.setdefault("down", x)
    return tf.stack([value for value in seen.values()])


def run():
    return [firsts(tf.constant(xs)) for xs in ([1.0, -2.0, 3.0], [-1.0, 2.0, 3.0])]
