"""Q-learning from a deque: random.sample, predict, targets patched in NumPy, and a weight copy."""

import collections
import random

import keras
import numpy as np
import tensorflow as tf

COMPILE = ["Student.revise"]
MAX_TRACES = 16
BATCH = 6


def make_net():
    return keras.Sequential(
        [keras.Input((2,)), keras.layers.Dense(6, "tanh"), keras.layers.Dense(3)]
    )


class Student:
    def __init__(self):
        self.live, self.frozen = make_net(), make_net()
        self.optimizer = keras.optimizers.SGD(0.1)
        self.memory = collections.deque(maxlen=20)
        self.lessons = 0

    def revise(self):
        picked = random.sample(self.memory, BATCH)
        here, moves, prizes, there, ended = (np.array(column) for column in zip(*picked))
        goals = self.live.predict(here, verbose=0)
        outlook = self.frozen.predict(there, verbose=0).max(axis=1)
        goals[np.arange(BATCH), moves] = prizes + 0.9 * outlook * ~ended
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self.live(here) - goals))
        self.optimizer.apply(tape.gradient(loss, self.live.weights), self.live.weights)
        self.lessons += 1
        if self.lessons % 3 == 0:
            self.frozen.set_weights(self.live.get_weights())
        return loss


def run():
    keras.utils.set_random_seed(5)
    student, losses, here = Student(), [], np.zeros(2, np.float32)
    for tick in range(32):
        move = random.randrange(3)
        there = np.array([0.8 * here[0] + 0.3 * (move - 1), here[0]], np.float32)
        student.memory.append((here, move, -abs(float(there[0])), there, tick % 7 == 6))
        here = there
        if tick >= BATCH and tick % 4 == 3:
            losses.append(student.revise())
    return losses, student.lessons, student.frozen.get_weights(), random.random()
