"""One arm may add to a deque that is just full, and the arm that is taken adds nothing."""

import collections

import tensorflow as tf

shared = collections.deque([tf.ones([])], maxlen=3)
store = {"window": collections.deque([tf.ones([])], maxlen=3)}


@tf.function
def main(x):
    store["window"].append(sum(store["window"], x))
    if x > 2:
        shared.append(x)
    store["window"] = shared


def state():
    return [shared, store]


def drive(call):
    for x in (1.0, 0.5, 0.25, 3.0, 0.5):
        call(main, tf.constant(x))
