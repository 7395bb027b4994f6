"""tf.map_fn takes a gradient for each example, through a loop whose length differs."""

import tensorflow as tf

weight = tf.Variable(0.5)


def one(trips):
    with tf.GradientTape() as tape:
        state = tf.constant(1.0)
        for _ in tf.range(trips):
            state = tf.sin(state * weight)
    return tape.gradient(state, weight)


@tf.function
def each(lengths):
    return tf.map_fn(one, lengths, fn_output_signature=tf.float32)


def run():
    return each(tf.constant([1, 3, 2]))
