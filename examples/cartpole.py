"""Trains a Q-learning agent on Gymnasium's CartPole twice: as it is, and under `inscope.compile`.

The agent is plain eager code, with the environment, NumPy and Python's random numbers in its loop.
"""

import argparse
import collections
import random
import time
from pathlib import Path

import gymnasium
import keras
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

import inscope

BATCH, DISCOUNT, STEPS_BETWEEN_COPIES, STEPS_OF_EXPLORING = 64, 0.98, 100, 2_000


def make_network():
    hidden = [keras.layers.Dense(64, "relu") for _ in range(2)]
    return keras.Sequential([keras.Input((4,)), *hidden, keras.layers.Dense(2)])


def train(steps):
    """Returns the time at which each episode ended, and its reward."""
    keras.utils.set_random_seed(0)
    live, frozen, optimizer = make_network(), make_network(), keras.optimizers.Adam(2e-3)
    world, memory = gymnasium.make("CartPole-v1"), collections.deque(maxlen=20_000)
    (state, _), total, episodes, began = world.reset(seed=0), 0.0, [], time.perf_counter()
    for step in range(steps):
        if random.random() < max(0.05, 1 - step / STEPS_OF_EXPLORING):
            action = random.randrange(2)
        else:
            action = int(np.argmax(live(state[None])))
        following, reward, has_fallen, is_cut_short, _ = world.step(action)
        memory.append((state, action, following, np.float32(not has_fallen)))
        state, total = following, total + reward
        if has_fallen or is_cut_short:
            episodes.append((time.perf_counter() - began, total))
            (state, _), total = world.reset(), 0.0
        if step % STEPS_BETWEEN_COPIES == 0:
            frozen.set_weights(live.get_weights())
        if len(memory) >= BATCH:
            learn(live, frozen, optimizer, random.sample(memory, BATCH))
    return episodes


def learn(live, frozen, optimizer, batch):
    states, actions, followers, alive = map(np.array, zip(*batch, strict=True))
    goals = 1 + DISCOUNT * alive * tf.reduce_max(frozen(followers), axis=1)
    with tf.GradientTape() as tape:
        values = tf.gather(live(states), actions, batch_dims=1)
        loss = tf.reduce_mean(tf.square(goals - values))
    gradients = tape.gradient(loss, live.trainable_weights)
    optimizer.apply_gradients(zip(gradients, live.trainable_weights, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", type=Path, help="the image to write, such as cartpole.png")
    parser.add_argument("--steps", type=int, default=6_000, help="steps of the environment")
    options = parser.parse_args()
    if options.steps < 100:
        parser.error("give at least 100 steps, so that an episode ends")
    options.plot.parent.mkdir(parents=True, exist_ok=True)

    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    compiled = inscope.compile(train)
    for name, function in {"as it is": train, "inscope.compile": compiled}.items():
        times, rewards = zip(*function(options.steps), strict=True)
        axes.plot(times, rewards, ".-", label=name)
        print(f"{name}: {times[-1]:.0f} s, and a reward of {np.mean(rewards[-5:]):.0f} at the end")
    axes.set(xlabel="wall time, s", ylabel="reward of an episode")
    axes.legend()
    figure.savefig(options.plot)
    print(inscope.explain(compiled))


if __name__ == "__main__":
    main()
