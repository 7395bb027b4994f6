"""A Kalman filter skips missing readings, then smooths backwards by index."""

import numpy as np
import tensorflow as tf


class Filter:
    def __init__(self):
        self.q, self.mean, self.var, self.missing = tf.Variable(0.1), 0.0, 1.0, 0

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, ys):
        with tf.GradientTape() as tape:
            steps = []
            for y in ys:
                self.var = self.var + self.q
                if tf.math.is_nan(y):
                    self.missing += 1
                else:
                    gain = self.var / (self.var + 0.5)
                    self.mean, self.var = self.mean + gain * (y - self.mean), (1 - gain) * self.var
                steps.append((self.mean, self.var))
            smoothed = [steps[-1][0]]
            for t in range(len(steps) - 2, -1, -1):
                mean, var = steps[t]
                smoothed.insert(0, mean + var / (var + self.q) * (smoothed[0] - mean))
            path = tf.stack(smoothed)
        return path, tape.gradient(path, self.q)


def run():
    kalman = Filter()
    rows = ([np.nan, 1.0, 2.0], [3.0], [1.0, np.nan, 0.0, 2.0])
    return [kalman(tf.constant(ys)) for ys in rows], kalman.missing
