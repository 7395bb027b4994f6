"""The loop grows a list that it zips with a tensor."""

import tensorflow as tf

items = [tf.constant(2.0)]


@tf.function
def main(xs):
    for _, x in zip(items, xs, strict=False):
        items.insert(0, x)


def state():
    return [items]


def drive(call):
    call(main, tf.constant([0.25, -0.75, 0.5]))
