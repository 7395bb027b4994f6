"""Message passing on a dict of edge types runs until states settle, and keeps every round."""

import numpy as np
import tensorflow as tf


class Net(tf.Module):
    def __init__(self):
        self.w = {
            k: tf.Variable(tf.random.stateless_normal([3, 3], [i, 0]) * 0.3)
            for i, k in enumerate(["cites", "likes"])
        }
        self.rounds = []

    @tf.function(reduce_retracing=True)
    def train(self, x, edges):
        with tf.GradientTape() as tape:
            hs = [x]
            while len(hs) < 2 or (tf.norm(hs[-1] - hs[-2]) > 0.05 and len(hs) < 9):
                msgs = [
                    tf.math.unsorted_segment_mean(
                        tf.gather(hs[-1], e[:, 0]) @ self.w[k], e[:, 1], tf.shape(x)[0]
                    )
                    for k, e in edges.items()
                ]
                hs.append(tf.tanh(x + tf.add_n(msgs)))
            loss = tf.reduce_mean(tf.reduce_max(hs[1:], 0) ** 2) + 0.1 * tf.reduce_mean(
                tf.concat(hs, -1)
            )
        for v, g in zip(self.trainable_variables, tape.gradient(loss, self.trainable_variables)):
            v.assign_sub(g)
        self.rounds.append(len(hs) - 1)
        return loss


def run():
    n = Net()
    return [
        n.train(
            tf.constant(np.random.randn(k, 3).astype("float32")),
            {t: tf.constant(np.random.randint(0, k, (k + 2, 2))) for t in n.w},
        )
        for k in (3, 4, 5, 6)
    ], n.rounds
