"""The math module and NumPy work on a Python counter inside a tensor loop."""

import math

import numpy as np
import tensorflow as tf


class Annealer:
    t = 0

    @tf.function
    def cool(self, x, n):
        for _ in tf.range(n):
            self.t += 1
            x *= math.exp(-1 / self.t) + 0.1 * math.cos(math.pi * self.t / 7)
            x += math.log(self.t + 1, 2) / math.sqrt(self.t) + float(np.clip(self.t, 2, 4))
            x -= float(np.exp(-self.t)) + math.tanh(self.t) + math.floor(self.t / 2)
        return x


def run():
    annealer = Annealer()
    return [annealer.cool(tf.constant(1.0), tf.constant(n)) for n in (2, 0, 5)], annealer.t
