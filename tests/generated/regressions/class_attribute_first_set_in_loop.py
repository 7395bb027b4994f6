"""A tensor loop sets an attribute that the class does not have yet."""

import tensorflow as tf


class Box:
    pass


box = Box()


@tf.function
def main(x, n):
    for _ in tf.range(n):
        Box.extra = getattr(box, "extra", x)


def state():
    return [getattr(Box, "extra", None)]


def drive(call):
    for n in (0, 3):
        call(main, tf.constant(2.0), tf.constant(n))
