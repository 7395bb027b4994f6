"""A first call fills a lookup table in an init scope, and then draws a Python random number."""

import random

import tensorflow as tf

EAGER_CALLS = 1
table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
state = {"ready": False}


@tf.function
def step(key):
    if not state["ready"]:
        with tf.init_scope():
            table.insert(table.size(), tf.constant(7, tf.int64))
        state["ready"] = True
    return table.lookup(key) + random.randint(0, 3)


def run():
    return step(tf.constant(0, tf.int64)), table.size()
