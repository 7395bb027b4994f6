"""`inscope.compile`, with default settings, against the same program undecorated.

python benchmarks/undecorated.py [--only TEXT]

The two take turns, and their results are checked equal. A warm figure is the median of the rounds.
"""

import argparse
import collections
import contextlib
import os
import random
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import keras
import numpy as np
import tensorflow as tf

import inscope

SCRIPTS = Path(__file__).parent / "scripts"


def _network(inputs, outputs):
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(64, "tanh") for _ in range(2)]
    return keras.Sequential([keras.Input((inputs,)), *hidden, keras.layers.Dense(outputs)])


def q_learning(decorate, ask=lambda net, x: net.predict(x, verbose=0)):
    live, frozen, optimizer = _network(4, 2), _network(4, 2), keras.optimizers.Adam(1e-4)
    dice, source = random.Random(0), np.random.default_rng(0)
    states = source.normal(size=(501, 4)).astype("float32")
    memory = collections.deque((states[i], i % 2, 1.0, states[i + 1]) for i in range(500))

    @decorate
    def step():
        here, moves, prizes, there = map(np.array, zip(*dice.sample(memory, 32), strict=True))
        goals = ask(live, here)
        goals[np.arange(32), moves] = prizes + 0.9 * ask(frozen, there).max(axis=1)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(live(here) - goals))
        optimizer.apply(tape.gradient(loss, live.trainable_weights), live.trainable_weights)
        if dice.random() < 0.1:
            frozen.set_weights(live.get_weights())
        return float(loss)

    return step


def q_learning_by_calls(decorate):
    return q_learning(decorate, lambda net, x: net(x).numpy())


def actor_critic(decorate):
    net, optimizer, source = _network(4, 3), keras.optimizers.Adam(1e-4), np.random.default_rng(0)

    @decorate
    def episode():
        state, chosen, values, rewards = source.normal(size=4), [], [], []
        with tf.GradientTape() as tape:
            for _ in range(source.integers(10, 40)):
                output = net(state[None].astype("float32"))[0]
                odds = tf.nn.softmax(output[:2])
                action = int(source.random() > odds.numpy()[0])
                chosen.append(tf.math.log(odds[action]))
                values.append(output[2])
                state = 0.9 * state + 0.1 * (action - 0.5) + 0.1 * source.normal(size=4)
                rewards.append(-abs(state[0]))
            returns = np.cumsum(rewards[::-1])[::-1].astype("float32")
            advantage = returns - tf.stack(values)
            loss = tf.reduce_mean(advantage**2 - tf.stack(chosen) * tf.stop_gradient(advantage))
        optimizer.apply(tape.gradient(loss, net.trainable_weights), net.trainable_weights)
        return float(loss)

    return episode


def _rank_score(labels, scores):
    labels, scores = labels.numpy().ravel(), scores.numpy().ravel()
    return float(np.mean(np.subtract.outer(scores[labels == 1], scores[labels == 0]) > 0))


def fit_with_numpy_metric(decorate):
    is_eager, model = decorate is not inscope.compile, _network(16, 1)
    model.compile("adam", "mse", metrics=[_rank_score], run_eagerly=is_eager)
    x = np.random.randn(3200, 16).astype("float32")
    y = (x[:, :1] > 0).astype("float32")

    def epoch():
        with contextlib.nullcontext() if is_eager else inscope.enable(), warnings.catch_warnings():
            warnings.simplefilter("ignore", inscope.FallbackWarning)
            return model.fit(x, y, verbose=0, shuffle=False).history["loss"][0]

    return epoch


def trees(decorate):
    dice, source = random.Random(0), np.random.default_rng(0)
    shapes = (50, 16), (32, 16), (16, 2)
    weights = [tf.Variable(0.3 * source.normal(size=shape).astype("float32")) for shape in shapes]
    words, joiner, verdict = weights

    def grow(size):
        left = dice.randrange(1, size) if size > 1 else 0
        return (grow(left), grow(size - left)) if left else dice.randrange(50)

    def read(tree):
        if isinstance(tree, int):
            return words[tree][None]
        return tf.tanh(tf.concat([read(part) for part in tree], 1) @ joiner)

    @decorate
    def study(tree, mood):
        with tf.GradientTape() as tape:
            loss = -tf.nn.log_softmax(read(tree) @ verdict)[0, mood]
        for weight, slope in zip(weights, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(0.01 * slope)
        return float(loss)

    return lambda: study(grow(dice.randrange(3, 20)), dice.randrange(2))


def _timed(run):
    """The result, and the time by the wall's clock and by the processor's."""
    start = np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])
    result = run()
    return result, [time.perf_counter(), time.process_time() + sum(os.times()[2:4])] - start


def _rounds(build, steps, count):
    """The times of the plain program and the compiled one, in each round."""
    runs = build(lambda function: function), build(inscope.compile)
    for _ in range(count):
        timed = [_timed(lambda run=run: [run() for _ in range(steps)]) for run in runs]
        np.testing.assert_allclose(timed[1][0], timed[0][0], rtol=1e-2, atol=1e-3)
        yield timed[0][1], timed[1][1]


def warm(build, steps, skipped, count=7):
    plain, compiled = np.swapaxes(list(_rounds(build, steps, skipped + count))[skipped:], 0, 1)
    return statistics.median(plain[:, 0]) / steps, np.median(compiled / plain, axis=0)


def from_the_start(build, steps, count):
    plain, compiled = np.sum(list(_rounds(build, steps, count)), axis=0)
    return plain[0], compiled / plain


def _script_round(name):
    def numbers(*launcher):
        output = subprocess.check_output([sys.executable, *launcher, SCRIPTS / name], text=True)
        return np.array(output.split(), float)

    wanted, plain = _timed(numbers)
    found, compiled = _timed(lambda: numbers("-m", "inscope", "run", "--compile"))
    np.testing.assert_allclose(found, wanted, rtol=1e-2)
    return plain, compiled


def script(name, count):
    plain, compiled = np.swapaxes([_script_round(name) for _ in range(count)], 0, 1)
    return statistics.median(plain[:, 0]), np.median(compiled / plain, axis=0)


WORKLOADS = {
    "a Q-learning step with `predict`": (0.10, lambda: warm(q_learning, 10, 5)),
    "the same with `net(x).numpy()`": (0.10, lambda: warm(q_learning_by_calls, 40, 4)),
    "an actor-critic episode under one tape": (0.25, lambda: warm(actor_critic, 10, 8)),
    "an epoch of `fit` with a NumPy metric": (0.25, lambda: warm(fit_with_numpy_metric, 1, 1, 5)),
    "500 trees that never repeat, whole": (1.15, lambda: from_the_start(trees, 25, 20)),
    "a plain training script, whole": (0.40, lambda: script("plain_training.py", 1)),
    "a script with no ops in its loops, whole": (1.10, lambda: script("no_ops_in_loop.py", 7)),
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the workloads whose name has this text")
    only = parser.parse_args(arguments).only
    print("| Workload | Undecorated, s | Ratio | Ratio of CPU time | Aim |\n|---|--:|--:|--:|--:|")
    for name, (aim, measure) in WORKLOADS.items():
        if only in name:
            seconds, (wall, processor) = measure()
            print(
                f"| {name} | {seconds:.3g} | {wall:.2f} | {processor:.2f} | {aim:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
