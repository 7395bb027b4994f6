"""A word model trains with a sampled loss."""

import tensorflow as tf


def run():
    tf.random.set_seed(1)
    table = tf.Variable(tf.random.normal([20, 3]))

    @tf.function
    def step(labels):
        with tf.GradientTape() as tape:
            loss = tf.nn.nce_loss(table, tf.zeros(20), labels, tf.ones([2, 3]), 4, 20)
        return loss, tf.convert_to_tensor(tape.gradient(loss, table))

    return [step(tf.constant([[1], [5]], tf.int64)) for _ in range(3)]
