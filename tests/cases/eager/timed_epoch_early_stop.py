"""An epoch: a clock, NumPy shuffling, a progress line, a mean of floats and the best weights."""

import io
import time

import keras
import numpy as np
import tensorflow as tf

COMPILE = ["Coach.epoch"]
MAX_TRACES = 18


class Coach:
    def __init__(self):
        self.x = np.random.randn(24, 3).astype(np.float32)
        self.y = (self.x[:, :1] * self.x[:, 1:2]).astype(np.float32)
        layers = [keras.Input((3,)), keras.layers.Dense(6, "tanh"), keras.layers.Dense(1)]
        self.net, self.optimizer = keras.Sequential(layers), keras.optimizers.SGD(0.3)
        self.best, self.best_weights, self.stalls = np.inf, None, 0
        self.durations, self.curve, self.screen = [], [], io.StringIO()

    def epoch(self):
        began, losses = time.perf_counter(), []
        order = np.random.permutation(len(self.x))
        for offset in range(0, len(order), 8):
            rows = order[offset : offset + 8]
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((self.net(self.x[rows]) - self.y[rows]) ** 2)
            self.optimizer.apply(tape.gradient(loss, self.net.weights), self.net.weights)
            losses.append(float(loss))
            self.screen.write(f"\r{offset + 8}/{len(order)} {losses[-1]:.1f}")
        self.curve.append(np.mean(losses))
        if self.curve[-1] < self.best:
            self.best, self.best_weights, self.stalls = self.curve[-1], self.net.get_weights(), 0
        else:
            self.stalls += 1
            self.optimizer.learning_rate = 0.5 * float(self.optimizer.learning_rate.numpy())
        self.durations.append(time.perf_counter() - began)
        return self.stalls >= 2


def run():
    keras.utils.set_random_seed(12)
    coach = Coach()
    for _ in range(14):
        if coach.epoch():
            break
    clocked = len(set(coach.durations)) == len(coach.curve) and min(coach.durations) > 0
    return coach.curve, coach.best_weights, coach.screen.getvalue(), clocked, np.random.rand()
