"""A penalty on the gradient of an embedding is differentiated, and each arm of a branch gathers
rows.
"""

import tensorflow as tf

table = tf.Variable([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])


@tf.function
def curvature(ids, first):
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            if first:
                rows = tf.gather(table, ids)
            else:
                rows = tf.gather(table, ids[:1])
            loss = tf.reduce_sum(rows**3)
        size = tf.reduce_sum(tf.convert_to_tensor(inner.gradient(loss, table)) ** 2)
    return tf.convert_to_tensor(outer.gradient(size, table))


def run():
    return [curvature(tf.constant([0, 2, 2]), tf.constant(flag)) for flag in (True, False)]
