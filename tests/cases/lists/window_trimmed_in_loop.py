"""A sliding window is trimmed by pop and by del inside a tensor loop, across calls."""

import tensorflow as tf


class Smoother:
    def __init__(self):
        self.window, self.other = [], []

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, xs):
        out = []
        for x in xs:
            self.window.append(x)
            if len(self.window) > 3:
                self.window.pop(0)
            self.other.append(x)
            del self.other[:-2]
            out.append(tf.reduce_mean(self.window) + sum(self.other))
        return out


def run():
    smoother = Smoother()
    return [smoother(tf.range(float(n))) for n in (2, 0, 5, 1)], vars(smoother)
