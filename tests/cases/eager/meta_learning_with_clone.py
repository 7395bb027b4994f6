"""First-order meta-learning: NumPy draws the tasks, and saves and blends the weights."""

import random

import keras
import numpy as np
import tensorflow as tf

COMPILE = ["meta_step"]
MAX_TRACES = 14


class Parabola:
    def __init__(self):
        self.bend, self.shift = np.random.uniform(-1, 1, 2)
        self.uses = 0

    def examples(self, count):
        self.uses += 1
        x = np.random.uniform(-1, 1, (count, 1))
        return x.astype(np.float32), (self.bend * np.square(x - self.shift)).astype(np.float32)


keras.utils.set_random_seed(9)
net = keras.Sequential([keras.Input((1,)), keras.layers.Dense(6, "tanh"), keras.layers.Dense(1)])
tasks = [Parabola() for _ in range(4)]


def meta_step(blend):
    start = net.get_weights()
    x, y = random.choice(tasks).examples(8)
    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((net(x) - y) ** 2)
        for weight, slope in zip(net.weights, tape.gradient(loss, net.weights)):
            weight.assign_sub(0.1 * slope)
    net.set_weights([old + blend * (new - old) for old, new in zip(start, net.get_weights())])
    return loss


def run():
    losses = [meta_step(0.5) for _ in range(14)]
    streams = random.random(), np.random.rand()
    return losses, [task.uses for task in tasks], streams, net.get_weights()
