"""An ExtensionType is an argument, a loop value, a list item and an attribute."""

import tensorflow as tf


class Masked(tf.experimental.ExtensionType):
    values: tf.Tensor
    mask: tf.Tensor

    def shifted(self, by):
        return Masked(self.values + by, self.values > 1)


class Box:
    last = None


@tf.function
def walk(box, item, n):
    trail = []
    for _ in tf.range(n):
        item = item.shifted(1.0)
        trail.append(item)
    box.last = item
    return tf.stack([t.mask for t in trail])


def run():
    box = Box()
    first = walk(box, Masked([0.0, 1.0], [True, False]), tf.constant(2))
    return first, walk(box, box.last, tf.constant(3)), box.last.values, box.last.mask
