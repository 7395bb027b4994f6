"""Edit distance keeps two rows as Python lists in nested tensor loops."""

import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([None], tf.int32)] * 2)
def distance(a, b):
    previous = [j for j in tf.range(tf.size(b) + 1)]
    for i, x in enumerate(a, start=1):
        current = [i]
        for j, y in enumerate(b):
            cost = 0 if x == y else 1
            current.append(min(previous[j + 1] + 1, current[j] + 1, previous[j] + cost))
        previous = current
    return previous[-1]


def run():
    pairs = [([1, 2, 3], [1, 3]), ([4, 4], [1, 2, 4, 5]), ([], [1])]
    return [int(distance(tf.constant(a, tf.int32), tf.constant(b, tf.int32))) for a, b in pairs]
