"""A loop groups values by their sign, and the groups are summed in order of arrival."""

import collections

import tensorflow as tf


@tf.function
def sums(xs):
    groups = collections.defaultdict(list)
    for x in xs:
        groups["up" if x > 0 else "down"].append(x)
    return [tf.add_n(group) for group in groups.values()], tuple(groups)


def run():
    return [sums(tf.constant(xs)) for xs in ([1.0, -2.0, 3.0], [-1.0, 2.0, 3.0], [1.0, 1.0, 1.0])]
