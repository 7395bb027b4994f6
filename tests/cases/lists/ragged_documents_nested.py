"""Ragged documents of sentences give a list of lists of running sums."""

import tensorflow as tf


@tf.function(input_signature=[tf.RaggedTensorSpec([None, None, None], tf.float32)])
def running(documents):
    result = []
    for document in documents:
        sums, total = [], 0.0
        for sentence in document:
            if tf.size(sentence) == 0:
                continue
            total += tf.reduce_sum(sentence)
            sums.append(total)
        result.append(sums)
    return result, [len(sums) for sums in result]


def run():
    return [
        running(tf.ragged.constant([[[1.0, 2.0], [], [3.0]], [], [[4.0]]])),
        running(tf.ragged.constant([[[5.0]]])),
    ]
