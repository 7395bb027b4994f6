"""A filter stacks the boxes that it keeps, and reports the rank and shape even if it kept none."""

import tensorflow as tf

EAGER_CALLS = 1


@tf.function
def keep(boxes, scores):
    kept = []
    for box, score in zip(boxes, scores):
        if score > 0.5:
            kept.append(box)
    stacked = tf.stack(kept)
    return tf.reduce_sum(stacked, axis=0), tf.shape(stacked)


def run():
    boxes = tf.constant([[0.0, 1.0], [2.0, 3.0]])
    return [keep(boxes, tf.constant(scores)) for scores in ([0.9, 0.8], [0.1, 0.2])]
