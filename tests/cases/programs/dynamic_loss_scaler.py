"""A loss scale halves on overflow and doubles after a run of good steps."""

import numpy as np
import tensorflow as tf

MAX_TRACES = 8


class Scaler:
    scale = 1024.0
    good = 0
    skipped = 0

    @tf.function
    def step(self, w, x):
        with tf.GradientTape() as tape:
            scaled = tf.reduce_sum(w * x) * self.scale
        g = tape.gradient(scaled, w) / self.scale
        if not tf.reduce_all(tf.math.is_finite(g)):
            self.scale = max(self.scale / 2, 1.0)
            self.good = 0
            self.skipped += 1
            return False
        w.assign_sub(0.1 * g)
        self.good += 1
        if self.good == 3:
            self.scale *= 2
            self.good = 0
        return True


def run():
    scaler, w, seen = Scaler(), tf.Variable([1.0, 1.0]), []
    for i in range(24):
        ok = scaler.step(w, tf.constant([1.0, np.inf if i % 5 == 1 else 2.0]))
        seen.append((bool(ok), scaler.scale, scaler.good, type(scaler.scale).__name__))
    return seen, w, scaler.skipped, Scaler.scale
