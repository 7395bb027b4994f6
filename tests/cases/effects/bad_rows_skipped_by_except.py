"""A validator raises on a tensor condition and the loop catches it to skip the row."""

import collections

import tensorflow as tf

REFUSED = "caught-at-run-time"

stats = collections.Counter()


def validate(x):
    if x < 0:
        raise ValueError("negative")
    return tf.sqrt(x)


@tf.function
def total(xs):
    result = 0.0
    for x in xs:
        try:
            root = validate(x)
        except ValueError:
            stats["bad"] += 1
        else:
            result += root
        finally:
            stats["seen"] += 1
    return result


def run():
    out = [total(tf.constant(xs)) for xs in ([1.0, 4.0, 9.0], [4.0, -1.0, -2.0])]
    return out, list(stats.items())
