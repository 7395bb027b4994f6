"""A tensor loop appends to a local list, and stores it on a module."""

import tensorflow as tf

box = tf.Module()
box.items = [tf.constant(2.0)]


@tf.function(input_signature=[tf.TensorSpec([None])])
def main(xs):
    items = []
    for x in xs:
        items.append(x)
        box.items = items
    return items


def state():
    return [box]


def drive(call):
    call(main, tf.constant([1.0, 2.0]))
