"""A label is rebuilt from a counter, and a log string grows, on every call."""

import tensorflow as tf

MAX_TRACES = 6


class Run:
    step, label, text = 0, "", ""

    @tf.function
    def advance(self, x):
        self.step += 1
        self.label = "ckpt-" + str(self.step).zfill(4)
        self.text += f"{self.label},"
        return x + 1, tf.constant(self.label)


def run():
    state = Run()
    return [state.advance(tf.constant(0)) for _ in range(25)], state.label, state.text
