"""A tensor loop adds to a set."""

import tensorflow as tf

seen = {"b"}


@tf.function
def main(n):
    for _ in tf.range(n):
        seen.add("a")


def state():
    return [seen]


def drive(call):
    for n in (0, 2):
        call(main, tf.constant(n))
