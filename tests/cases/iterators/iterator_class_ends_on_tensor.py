"""A user's iterator raises StopIteration on a tensor condition."""

import tensorflow as tf

REFUSED = "caught-at-run-time"


class Halving:
    def __init__(self, x):
        self.x, self.steps = x, 0

    def __iter__(self):
        return self

    def __next__(self):
        if self.x < 1.0:
            raise StopIteration
        self.x /= 2
        self.steps += 1
        return self.x


@tf.function
def halves(x):
    source = Halving(x)
    return [v * 2 for v in source], source.steps


def run():
    return [halves(tf.constant(x)) for x in (9.0, 0.5, 2.0)]
