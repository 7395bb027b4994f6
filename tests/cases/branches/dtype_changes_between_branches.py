"""A stored value is an integer tensor, a float tensor or a pair, by branch."""

import tensorflow as tf


class Box:
    value = None


@tf.function
def store(box, x):
    if x > 2:
        box.value = tf.cast(x, tf.int32)
    elif x > 1:
        box.value = tf.stack([x, x])
    elif x > 0:
        box.value = (x, "small")
    return isinstance(box.value, tuple)


def run():
    box = Box()
    return [(bool(store(box, tf.constant(x))), box.value) for x in (-1.0, 3.0, 1.5, 0.5, -1.0, 4.0)]
