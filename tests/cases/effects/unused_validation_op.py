"""A step validates labels with a gather whose result it drops; the caller skips bad batches."""

import tensorflow as tf

EAGER_CALLS = 1
names = tf.constant(["cat", "dog"])
total = tf.Variable(0)


@tf.function
def step(labels):
    tf.gather(names, labels)
    total.assign_add(tf.reduce_sum(labels))


def run():
    skipped = 0
    for labels in ([0, 1], [1, 7], [1, 1]):
        try:
            step(tf.constant(labels))
        except tf.errors.InvalidArgumentError:
            skipped += 1
    return skipped, total
