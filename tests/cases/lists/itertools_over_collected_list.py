"""A collected list is accumulated, reduced and chained with the standard library."""

import functools
import itertools
import operator

import tensorflow as tf


@tf.function
def summarise(xs):
    kept = [x for x in xs if x > 0]
    running = list(itertools.accumulate(kept))
    product = functools.reduce(operator.mul, kept, 1.0)
    both = list(itertools.chain(kept, running))
    return running, product, tf.stack(both), list(map(tf.square, kept))


def run():
    return [summarise(tf.constant(xs)) for xs in ([1.0, -1, 3, 2], [-1.0, 2, -3, -4])]
