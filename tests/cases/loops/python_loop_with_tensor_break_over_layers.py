"""A Python loop over layers exits early by a tensor test and records where."""

import collections

import tensorflow as tf


class Cascade:
    def __init__(self):
        self.stages = {"small": 1.5, "medium": 2.0, "large": 4.0}
        self.exits, self.taken = collections.Counter(), []

    @tf.function
    def __call__(self, x):
        outputs = []
        for name, gain in self.stages.items():  # noqa: B007
            x = x * gain
            outputs.append(x)
            if tf.reduce_max(x) > 5.0:
                break
        else:
            name = "none"
        self.exits[name] += 1
        self.taken.append(name)
        return tf.reduce_mean(outputs, 0), len(outputs)


def run():
    cascade = Cascade()
    out = [cascade(tf.constant([v, 0.1])) for v in (4.0, 0.1, 2.0, 1.0, 9.0)]
    return out, list(cascade.exits.items()), cascade.taken
