"""Whole programs from the tests, from start to end, tracing included. None has a hand rewrite."""

import contextlib
import runpy
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

import inscope

PROGRAMS = Path(__file__).parents[1] / "tests" / "cases" / "programs"
TRAINERS = (
    "actor_critic_rollout",
    "adaptive_computation_time",
    "predictive_coding",
    "variational_rnn",
)


@contextlib.contextmanager
def _eagerly():
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(False)


def _timed(path, context):
    with context:
        run = runpy.run_path(str(path))["run"]
        start = time.perf_counter()
        result = run()
        return time.perf_counter() - start, [np.asarray(leaf) for leaf in tf.nest.flatten(result)]


def measurements():
    for name in TRAINERS:
        path = PROGRAMS / f"{name}.py"
        eager, expected = _timed(path, _eagerly())
        compiled, found = _timed(path, inscope.enable(strict=True))
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=1e-4)
        yield name, f"eager {eager:.1f} s, inscope {compiled:.1f} s"
