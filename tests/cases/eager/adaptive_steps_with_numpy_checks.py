"""An adaptive Heun solver, differentiated through, that compares its error estimate in NumPy."""

import collections

import numpy as np
import tensorflow as tf

COMPILE = ["fit"]
MAX_TRACES = 12
Progress = collections.namedtuple("Progress", "time state stride")


class Flow(tf.Module):
    def __init__(self):
        super().__init__()
        self.matrix = tf.Variable(np.array([[-0.3, 1.4], [-1.1, -0.2]]))
        self.calls = self.rejections = 0

    def __call__(self, state):
        self.calls += 1
        return tf.tanh(state) @ self.matrix


def attempt(flow, now, end):
    stride = min(now.stride, end - now.time)
    first = flow(now.state)
    second = flow(now.state + stride * first)
    error = np.abs((second - first).numpy()).max() * stride / 2 / 0.02
    assert np.isfinite(error), f"the solver broke down at {now.time}"
    following = stride * float(np.clip(0.9 / np.sqrt(error), 0.3, 3.0))
    if error > 1.0:
        flow.rejections += 1
        return now._replace(stride=following)
    return Progress(now.time + stride, now.state + stride * (first + second) / 2, following)


flow = Flow()


def fit(start, goal):
    with tf.GradientTape() as tape:
        now = Progress(0.0, start, 0.5)
        while now.time < 1.0 - 1e-9:
            now = attempt(flow, now, 1.0)
        loss = tf.reduce_mean((now.state - goal) ** 2)
    flow.matrix.assign_sub(0.2 * tape.gradient(loss, flow.matrix))
    return loss


def run():
    starts = [tf.constant(np.random.randn(3, 2)) for _ in range(8)]
    losses = [fit(start, -0.5 * start) for start in starts]
    return losses, flow.calls, flow.rejections, flow.matrix
