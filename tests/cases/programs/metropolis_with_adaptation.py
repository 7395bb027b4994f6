"""A Metropolis chain counts acceptances, adapts its step and thins its samples."""

import tensorflow as tf

MAX_TRACES = 6


class Chain:
    def __init__(self):
        self.random = tf.random.Generator.from_seed(0)
        self.x, self.step, self.accepted, self.tried, self.samples = tf.zeros(2), 1.0, 0, 0, []

    @tf.function
    def advance(self, n):
        for _ in tf.range(n):
            proposal = self.x + self.step * self.random.normal([2])
            gain = tf.reduce_sum(self.x**2 - proposal**2)
            self.tried += 1
            if tf.math.log(self.random.uniform([])) < gain:
                self.x = proposal
                self.accepted += 1
            if self.tried % 5 == 0:
                self.step *= 1.1 if self.accepted / self.tried > 0.4 else 0.9
                self.samples.append(self.x)
        return tf.reduce_mean(self.samples, 0) if self.samples else self.x


def run():
    chain = Chain()
    out = [chain.advance(tf.constant(n)) for n in (3, 7, 0, 12, 4, 9, 1, 20)]
    return out, chain.step, chain.accepted, chain.samples
