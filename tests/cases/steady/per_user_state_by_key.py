"""A dict of running totals is indexed by a key that is new on most calls."""

import collections

import tensorflow as tf

MAX_TRACES = 8
totals = collections.defaultdict(float)


@tf.function
def add(user, x):
    totals[user] += x
    return totals[user]


def run():
    return [add(i * 7 % 20, tf.constant(float(i))) for i in range(40)], dict(totals)
