"""Converted TensorFlow 1 models: a loop's speed against the v1 runtime's, and the time to load.

python benchmarks/tf1.py
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

import inscope

v1 = tf.compat.v1
STEPS, BATCH, FEATURES, UNITS = 200, 16, 32, 64


def median_seconds(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Taking turns spreads any change in the machine's load over all of them."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}


def build_lstm() -> tuple[tf.Tensor, tf.Tensor]:
    """What `dynamic_rnn` builds: ref variables, and a v1 loop between two TensorArrays."""
    x = v1.placeholder(tf.float32, [None, None, FEATURES], name="x")
    start = np.random.default_rng(0).normal(0, 0.1, [FEATURES + UNITS, 4 * UNITS])
    kernel = v1.Variable(start.astype(np.float32), name="kernel", use_resource=False)
    bias = v1.Variable(tf.zeros(4 * UNITS), name="bias", use_resource=False)
    steps = tf.shape(x)[0]
    inputs = tf.TensorArray(tf.float32, steps, element_shape=[None, FEATURES]).unstack(x)

    def step(time, cell, hidden, outputs):
        gates = tf.nn.bias_add(tf.concat([inputs.read(time), hidden], 1) @ kernel, bias)
        admit, candidate, forget, show = tf.split(gates, 4, axis=1)
        cell = tf.sigmoid(forget + 1) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
        hidden = tf.sigmoid(show) * tf.tanh(cell)
        return time + 1, cell, hidden, outputs.write(time, hidden)

    zeros = tf.zeros([tf.shape(x)[1], UNITS])
    state = [0, zeros, zeros, tf.TensorArray(tf.float32, steps, element_shape=[None, UNITS])]
    *_, outputs = v1.while_loop(lambda time, *_: time < steps, step, state, parallel_iterations=32)
    return x, tf.identity(outputs.stack(), name="y")


def time_lstm(folder: Path, rounds: int) -> dict[str, float]:
    """Forward and backward: the loss, and its gradients for the input and the variables."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default():
        x, y = build_lstm()
        session = v1.Session()
        session.run(v1.global_variables_initializer())
        prefix = v1.train.Saver().save(session, str(folder / "lstm"))
        loss = tf.reduce_sum(tf.sin(y))
        fetches = [loss, *tf.gradients(loss, [x, *v1.trainable_variables()])]
        run_v1 = session.make_callable(fetches, [x])
    v1.enable_control_flow_v2()
    model = inscope.load_v1(prefix, outputs="y")

    def train_step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(tf.sin(model.signatures["serving_default"](x=x)["y"]))
        return [loss, *tape.gradient(loss, [x, *model.trainable_variables])]

    compiled = tf.function(train_step, autograph=False)
    ours = inscope.function(train_step, strict=True)
    data = np.random.default_rng(1).normal(size=[STEPS, BATCH, FEATURES]).astype(np.float32)
    contenders = {
        "v1 runtime": lambda: run_v1(data),
        "load_v1 in tf.function": lambda: [y.numpy() for y in compiled(tf.constant(data))],
        "load_v1 in inscope.function": lambda: [y.numpy() for y in ours(tf.constant(data))],
        "load_v1 under an eager tape": lambda: [y.numpy() for y in train_step(tf.constant(data))],
    }
    for _ in range(100):  # Until its loops are hot.
        contenders["load_v1 in inscope.function"]()
    with contextlib.closing(session):
        for run in contenders.values():
            for actual, expected in zip(run(), run_v1(data), strict=True):
                np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())
        return median_seconds(contenders, rounds)


def write_chain(path: Path, length: int) -> None:
    graph_def = v1.GraphDef()
    float32 = v1.AttrValue(type=tf.float32.as_datatype_enum)
    graph_def.node.add(name="n0", op="Placeholder", attr={"dtype": float32})
    for index in range(1, length):
        graph_def.node.add(name=f"n{index}", op="Neg", input=[f"n{index - 1}"], attr={"T": float32})
    path.write_bytes(graph_def.SerializeToString())


def time_loading(folder: Path, lengths: list[int], rounds: int) -> dict[str, float]:
    def loader(length: int) -> Callable[[], object]:
        path = folder / f"chain{length}.pb"
        write_chain(path, length)
        return lambda: inscope.load_v1(path, outputs={"y": f"n{length - 1}"})

    contenders = {f"{length:,} nodes": loader(length) for length in lengths}
    shortest = next(iter(contenders.values()))()
    y = shortest.signatures["serving_default"](tf.constant(1.0))["y"]
    assert y == (-1) ** (lengths[0] - 1)
    return median_seconds(contenders, rounds)


def print_table(title: str, seconds: dict[str, float]) -> None:
    print(f"\n{title:52}{'median':>12}{'ratio':>8}")
    baseline = next(iter(seconds.values()))
    for name, each in seconds.items():
        print(f"  {name:50}{each * 1e3:9.1f} ms{each / baseline:8.2f}", flush=True)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100, help="timed runs of the loop")
    parser.add_argument("--load-rounds", type=int, default=3, help="timed loads of each chain")
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        seconds = time_lstm(Path(folder), options.rounds)
        print_table(f"LSTM of {STEPS} steps, forward and backward", seconds)
        seconds = time_loading(Path(folder), options.nodes, options.load_rounds)
        print_table("load_v1 of a chain", seconds)


if __name__ == "__main__":
    main()
