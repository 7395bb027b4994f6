"""A dataset map splits text and collects word pairs in a list."""

import tensorflow as tf


def pairs(line):
    words, grams = tf.strings.split(line), []
    for i in tf.range(tf.size(words) - 1):
        if words[i] != "the":
            grams.append(words[i] + "_" + words[i + 1])
    return tf.strings.reduce_join(grams, separator=" "), len(grams)


def run():
    lines = tf.data.Dataset.from_tensor_slices(["a b the c d", "x y", "the q r"])
    if tf.config.functions_run_eagerly():
        return [(text, tf.constant(n)) for text, n in map(pairs, lines)]
    return list(lines.map(pairs))
