"""Raw ops are given their two seeds, in a function that is traced again."""

import tensorflow as tf


@tf.function
def draw(x, label):
    noise = tf.raw_ops.RandomUniform(shape=[2], dtype=tf.float32, seed=1, seed2=2)
    return noise, tf.raw_ops.RandomShuffle(value=x, seed=3, seed2=4)


def run():
    return [draw(tf.range(6), label) for label in "abab"]
