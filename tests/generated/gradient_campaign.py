"""Compares the gradients of generated models with eager's, under each kind of tape.

From `tests`: `python -m generated.gradient_campaign`.
"""

from __future__ import annotations

import argparse
import collections
import gc
import linecache
import sys
import traceback
import warnings
from pathlib import Path
from random import Random

import numpy as np
import tensorflow as tf

import inscope
from generated import forcing
from generated.comparison import Verdict
from generated.gradient_programs import write_model

SIGNATURE = [tf.TensorSpec([None], tf.float64), tf.TensorSpec([2], tf.bool)]
CALLS = [([0, 2, 1], [0, 1]), ([], [1, 0]), ([1, 0, 2], [1, 1]), ([2, 1], [0, 0]), ([0], [1, 0])]


def first_order(model, weights, *inputs):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(weights, *inputs)[0])
    return tape.gradient(loss, weights)


def persistent(model, weights, *inputs):
    with tf.GradientTape(persistent=True) as tape:
        result, logged = model(weights, *inputs)
    return tape.gradient(result, weights) + tape.gradient(logged, weights)


def second_order(model, weights, *inputs):
    with tf.GradientTape() as tape:
        size = tf.constant(0, tf.float64)
        for gradient in first_order(model, weights, *inputs)[:2]:
            if gradient is not None:
                size += tf.reduce_sum(tf.sin(gradient))
    return tape.gradient(size, weights)


class Training:
    """Momentum and decay go on moving a variable that is given zeros in place of None."""

    def __init__(self):
        import keras

        self.optimizer = keras.optimizers.SGD(0.125, momentum=0.5, weight_decay=0.25)
        self.always = tf.Variable(1, dtype=tf.float64)

    def __call__(self, model, weights, *inputs):
        gradients = [*first_order(model, weights, *inputs), self.always * 1]
        self.optimizer.apply_gradients(zip(gradients, [*weights, self.always], strict=True))
        return [weight * 1 for weight in weights]


def _new_weights():
    values = [0.5, -0.3], [1.5, 0.7], [-0.4, 0.9], np.arange(6).reshape(3, 2) / 7
    return [tf.Variable(value, dtype=tf.float64) for value in values]


def _runs(model, tape: str, where: str):
    weights, ask = _new_weights(), TAPES[tape]()
    if isinstance(ask, Training):
        ask.optimizer.build([*weights, ask.always])

    def compiled(function):
        return inscope.function(function, strict=True, input_signature=SIGNATURE)

    def step(xs, flags):
        return ask(model, weights, xs, flags)

    if where == "outside":
        twin = compiled(lambda xs, flags, model=model: model(weights, xs, flags))
        run = lambda xs, flags: ask(lambda _, *inputs: twin(*inputs), weights, xs, flags)  # noqa: E731
    else:
        run = compiled(step) if where == "inside" else step
    return [run(tf.constant(xs, tf.float64), tf.cast(flags, tf.bool)) for xs, flags in CALLS]


TAPES = {
    "first order": lambda: first_order,
    "persistent": lambda: persistent,
    "second order": lambda: second_order,
    "optimizer": Training,
}


def _difference(found, wanted) -> str:
    """Where eager's own gradient is not finite, any number will do."""
    if isinstance(found, tf.IndexedSlices) != isinstance(wanted, tf.IndexedSlices):
        return "None" if found is None or wanted is None else "sparse"
    if found is None or wanted is None:
        return "" if found is wanted else "None"
    if isinstance(wanted, tf.IndexedSlices):
        if sorted(found.indices.numpy()) != sorted(wanted.indices.numpy()):
            return "rows"
        found, wanted = (
            tf.stack([tf.math.unsorted_segment_sum(g.values**n, g.indices, 3) for n in (1, 2)])
            for g in (found, wanted)
        )
    is_finite = np.isfinite(wanted)
    is_close = np.allclose(found.numpy()[is_finite], wanted.numpy()[is_finite], 1e-5, 1e-6)
    return "" if is_close else "value"


def judge(source: str, tape: str, where: str) -> Verdict:
    name, names = f"<model {hash(source)}>", {"__name__": "generated_model"}
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), names)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = _runs(names["model"], tape, "eager")
        try:
            observed = _runs(names["model"], tape, where)
        except inscope.CompileError as error:
            status = "failed" if error.kind == "run-time-check" else "refused"
            return Verdict(status, error.kind, str(error))
        except Exception as error:
            return Verdict("failed", type(error).__name__, traceback.format_exc())
    for call, found, wanted in zip(CALLS, observed, expected, strict=True):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            if kind := _difference(*pair):
                return Verdict("failed", kind, f"{call}, {index}: {pair[0]} in place of {pair[1]}")
    return Verdict("compiled")


def numbered_program(seed: int, number: int) -> tuple[str, str, str]:
    """A model's source, the kind of tape, and where the tape is."""
    random = Random(f"{seed}/{number}")
    (tape,) = random.choices(list(TAPES), [5, 2, 1, 1])
    return write_model(random, random.choice([1, 2, 3])), tape, random.choice(["inside", "outside"])


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=int, default=0, help="the number of the first program")
    parser.add_argument("--save", type=Path, default=Path("build/campaign"))
    parser.add_argument("--xla", action="store_true", help="every loop is hot from the first call")
    options = parser.parse_args(arguments)
    options.save.mkdir(parents=True, exist_ok=True)
    with forcing.all_loops_hot(options.xla):
        return _run(options)


def _run(options: argparse.Namespace) -> int:
    tally: collections.Counter[str] = collections.Counter()
    for number in range(options.start, options.start + options.programs):
        source, *tape = numbered_program(options.seed, number)
        verdict = judge(source, *tape)
        tally[verdict.status] += 1
        if verdict.status != "compiled":
            note = "".join(f"# {line}\n" for line in [str(tape), *verdict.detail.splitlines()])
            path = options.save / f"{verdict.status}_{options.seed}_{number}.py"
            path.write_text(f"{source}\n\n{note}")
            print(f"program {number} {verdict.status}: {verdict.kind} {tape}", flush=True)
        if tally.total() % 100 == 0 or tally.total() == options.programs:
            print(", ".join(f"{n} {status}" for status, n in sorted(tally.items())), flush=True)
    return int(tally["failed"] > 0)


if __name__ == "__main__":
    gc.freeze()
    tf.get_logger().setLevel("FATAL")
    sys.exit(main())
