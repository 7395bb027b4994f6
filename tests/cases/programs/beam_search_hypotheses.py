"""Beam search keeps finished hypotheses of uneven length and picks the best."""

import numpy as np
import tensorflow as tf

TABLE = tf.nn.log_softmax(tf.constant(np.random.RandomState(1).randn(4, 4), tf.float32))


@tf.function
def search(start, limit):
    beams, scores, finished = tf.fill([2, 1], start), tf.constant([0.0, -9.0]), []
    for _ in tf.range(limit):
        joint = tf.reshape(scores[:, None] + tf.gather(TABLE, beams[:, -1]), [-1])
        scores, picks = tf.math.top_k(joint, 2)
        beams = tf.concat([tf.gather(beams, picks // 4), (picks % 4)[:, None]], 1)
        for beam, score in zip(beams, scores, strict=True):
            if beam[-1] == 0:
                finished.append({"tokens": beam, "score": score / len(beam)})
        if len(finished) >= 3:
            break
    if not finished:
        return beams[0], finished
    return max(finished, key=lambda h: h["score"])["tokens"], finished


def run():
    return [search(tf.constant(s), tf.constant(n)) for s, n in ((1, 5), (2, 1), (3, 4))]
