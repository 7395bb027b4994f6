"""A hand-written Adam keeps moments in a dict keyed by variable reference."""

import math

import tensorflow as tf

MAX_TRACES = 6


class Adam:
    def __init__(self):
        self.t, self.slots = 0, {}

    def apply(self, pairs):
        self.t += 1
        rate = 0.1 * math.sqrt(1 - 0.999**self.t) / (1 - 0.9**self.t)
        for g, v in pairs:
            slot = self.slots.setdefault(v.ref(), {"m": tf.zeros_like(v), "v": tf.zeros_like(v)})
            slot["m"] = 0.9 * slot["m"] + 0.1 * g
            slot["v"] = 0.999 * slot["v"] + 0.001 * g**2
            v.assign_sub(rate * slot["m"] / (tf.sqrt(slot["v"]) + 1e-7))


def run():
    weights, adam = [tf.Variable([1.0, -2.0]), tf.Variable(0.5)], Adam()

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = (tf.reduce_sum(weights[0] * x) + weights[1]) ** 2
        adam.apply(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    losses = [step(tf.constant([1.0, i / 9])) for i in range(25)]
    return losses, weights, adam.t, list(adam.slots.values())
