"""K-means collects members per cluster in lists and repeats until the centres rest."""

import numpy as np
import tensorflow as tf


@tf.function
def kmeans(points, centres):
    rounds = 0
    while True:
        members = [[] for _ in range(2)]
        for p in points:
            nearest = tf.argmin(tf.norm(centres - p, axis=1))
            for k, group in enumerate(members):
                if nearest == k:
                    group.append(p)
        moved = tf.stack([tf.reduce_mean(g, 0) if g else centres[k] for k, g in enumerate(members)])
        rounds += 1
        if tf.reduce_all(moved == centres):
            return centres, rounds, [len(g) for g in members]
        centres = moved


def run():
    points = tf.constant(np.random.randn(9, 2), tf.float32)
    return [kmeans(points, points[:2]), kmeans(points, tf.constant([[0.0, 0.0], [90.0, 90.0]]))]
