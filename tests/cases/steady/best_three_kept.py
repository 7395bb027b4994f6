"""A list keeps the three best scores with their step, sorted on each call."""

import tensorflow as tf

MAX_TRACES = 16


class B:
    def __init__(self):
        self.best, self.n = [], 0

    @tf.function
    def add(self, score):
        self.n += 1
        self.best.append((score, self.n))
        self.best.sort(key=lambda p: p[0], reverse=True)
        del self.best[3:]
        return self.best[0][1]


def run():
    b = B()
    return [b.add(tf.sin(1.0 * i)) for i in range(60)], b.best
