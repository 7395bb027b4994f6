"""A mapped function picks one augmentation with Python's random."""

import random

import tensorflow as tf


def augment(row):
    return random.choice([tf.negative, tf.square, tf.identity])(row)


def run():
    if tf.config.functions_run_eagerly():
        tf.data.experimental.enable_debug_mode()
    rows = tf.data.Dataset.range(2, 12).map(augment)
    random.seed(5)
    return list(rows)
