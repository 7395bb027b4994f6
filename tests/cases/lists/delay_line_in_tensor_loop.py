"""A bounded deque serves as a delay line in a tensor loop and across calls."""

import collections

import tensorflow as tf


class Echo:
    def __init__(self):
        self.line = collections.deque([tf.constant(0.0)] * 3, maxlen=3)
        self.recent = collections.deque(maxlen=2)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, signal):
        out = []
        for x in signal:
            y = x + 0.5 * self.line[0]
            self.line.append(y)
            self.recent.append(y)
            out.append(sum(self.recent) / len(self.recent))
        return tf.stack(out)


def run():
    echo = Echo()
    return [echo(tf.range(float(n)) + 1) for n in (1, 5, 2)], echo.line, echo.recent
