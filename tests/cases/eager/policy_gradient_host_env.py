"""A whole policy-gradient episode under one tape, on a NumPy environment with NumPy sampling."""

import keras
import numpy as np
import tensorflow as tf

COMPILE = ["play_and_learn"]
MAX_TRACES = 12


class Tightrope:
    """A walker leans left or right in a gusty wind, until it falls or has crossed."""

    def __init__(self, seed):
        self.wind = np.random.default_rng(seed)
        self.tilt = np.zeros(2)
        self.clock = self.lifetime = 0

    def reset(self):
        self.tilt = self.wind.uniform(-0.1, 0.1, size=2)
        self.clock = 0
        return self.tilt.astype(np.float32)

    def step(self, lean):
        assert lean in (0, 1)
        push = 0.15 if lean == 1 else -0.15
        self.tilt[1] += push + 0.3 * self.tilt[0] + self.wind.normal(0, 0.02)
        self.tilt[0] += 0.4 * self.tilt[1]
        self.clock += 1
        self.lifetime += 1
        over = bool(abs(self.tilt[0]) > 0.8) or self.clock >= 14
        return self.tilt.astype(np.float32), 1.0 - abs(float(self.tilt[0])), over


keras.utils.set_random_seed(1)
rope = Tightrope(5)
net = keras.Sequential([keras.Input((2,)), keras.layers.Dense(8, "tanh"), keras.layers.Dense(2)])
optimizer = keras.optimizers.SGD(0.05)
smoothed = 0.0


def play_and_learn():
    global smoothed
    seen, chosen, payoffs, over = rope.reset(), [], [], False
    with tf.GradientTape() as tape:
        while not over:
            odds = tf.nn.softmax(net(seen[None]))[0]
            lean = np.random.choice(2, p=odds.numpy())
            chosen.append(tf.math.log(odds[lean]))
            seen, payoff, over = rope.step(lean)
            payoffs.append(payoff)
        ahead = np.cumsum(payoffs[::-1])[::-1]
        ahead = (ahead - ahead.mean()) / (ahead.std() + 1e-6)
        loss = -sum(log_p * worth for log_p, worth in zip(chosen, ahead.tolist()))
    optimizer.apply(tape.gradient(loss, net.trainable_weights), net.trainable_weights)
    smoothed = 0.8 * smoothed + 0.2 * sum(payoffs)
    return loss


def run():
    losses = [play_and_learn() for _ in range(8)]
    streams = np.random.rand(), rope.wind.random()
    return losses, smoothed, rope.tilt, rope.lifetime, streams, net.get_weights()
