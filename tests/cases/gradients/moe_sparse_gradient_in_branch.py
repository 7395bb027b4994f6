"""A branch gathers rows of a tensor of unknown row count, and is differentiated."""

import tensorflow as tf

w = tf.Variable([[1.0, -1.0], [0.5, 2.0]])


@tf.function(input_signature=[tf.TensorSpec([None, 2])])
def f(x):
    with tf.GradientTape() as tape:
        h = x @ w
        loss = tf.reduce_sum(h)
        idx = tf.where(h[:, 0] > 0.7)
        if tf.size(idx) > 0:
            loss += tf.reduce_sum(tf.gather_nd(h, idx) ** 2)
    return tape.gradient(loss, w)


def run():
    return f(tf.constant([[1.0, 0.0], [0.0, 1.0]]))
