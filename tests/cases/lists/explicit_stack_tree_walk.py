"""A tree held in tensors is walked with a Python list as the stack."""

import tensorflow as tf


@tf.function
def walk(left, right, values):
    pending = [tf.constant(0)]
    order = []
    while pending:
        node = pending.pop()
        order.append(values[node])
        for child in (right[node], left[node]):
            if child >= 0:
                pending.append(child)
    return tf.stack(order)


def run():
    values = tf.constant([5.0, 3.0, 8.0, 1.0, 4.0])
    return [
        walk(tf.constant([1, 3, -1, -1, -1]), tf.constant([2, 4, -1, -1, -1]), values),
        walk(tf.constant([-1, -1, 1, -1, -1]), tf.constant([2, -1, -1, -1, -1]), values),
    ]
