"""The result holds a dict that a module has wrapped."""

import tensorflow as tf


class Box(tf.Module):
    def __init__(self):
        self.table = {"a": tf.zeros([])}


@tf.function
def main(x):
    box = Box()
    return box.table, x


def state():
    return []


def drive(call):
    call(main, tf.constant(1.0))
