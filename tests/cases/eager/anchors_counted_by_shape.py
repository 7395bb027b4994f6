"""Detector targets are balanced with the .shape of tf.where and boolean_mask results."""

import numpy as np
import tensorflow as tf

COMPILE = ["fit_image"]
MAX_TRACES = 18
QUOTA = 3
anchors = tf.stack([tf.range(0.0, 12.0), tf.range(0.0, 12.0) + 3.0], axis=1)
scorer = tf.Variable([[0.1], [-0.05]])
matched = []


def overlap(spans):
    low = tf.maximum(anchors[:, None, 0], spans[None, :, 0])
    high = tf.minimum(anchors[:, None, 1], spans[None, :, 1])
    return tf.maximum(high - low, 0.0) / 3.0


def fit_image(padded_spans):
    spans = tf.boolean_mask(padded_spans, padded_spans[:, 1] > 0)
    best = tf.reduce_max(overlap(spans), axis=1)
    hits, misses = tf.where(best > 0.6)[:, 0], tf.where(best < 0.1)[:, 0]
    surplus = hits.shape[0] - QUOTA
    if surplus > 0:
        hits = hits[surplus:]
    misses = misses[: min(len(misses), 2 * hits.shape[0])]
    labels = tf.concat([tf.ones(hits.shape), tf.zeros(misses.shape[0])], axis=0)
    matched.append((spans.shape[0], hits.shape[0]))
    with tf.GradientTape() as tape:
        logits = (tf.gather(anchors, tf.concat([hits, misses], 0)) @ scorer)[:, 0]
        loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)) / len(labels)
    scorer.assign_sub(0.02 * tape.gradient(loss, scorer))
    return loss


def run():
    losses = []
    for _ in range(12):
        padded = np.zeros((3, 2), np.float32)
        for row in range(np.random.randint(1, 4)):
            padded[row] = np.random.uniform(0, 10) + np.array([0, np.random.uniform(2.5, 4)])
        losses.append(fit_image(tf.constant(padded)))
    return losses, matched, scorer
