"""Timing contenders against each other: in one process, in turns, with their results checked."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import statistics
import time
from collections.abc import Callable

import numpy as np
import tensorflow as tf

BASELINE = "by hand"


@dataclasses.dataclass
class Workload:
    """Each contender builds a fresh function of no arguments, whose first call is timed too.

    If that function has a `context`, it is called within `context()`.
    """

    name: str
    contenders: dict[str, Callable[[], Callable[[], object]]]
    target: float | None = None
    """The most that inscope's time may be, over the baseline's."""
    rounds: int = 30
    warm_calls: int = 150
    """Made before the timed ones, so that hot loops have gone to XLA."""


@dataclasses.dataclass
class Timing:
    first: float
    median: float
    spread: float
    """The interquartile range, over the median."""
    ratio: float
    """The median, over the rounds, of this time over the baseline's in the same round."""


def _as_arrays(result):
    return [np.asarray(tf.convert_to_tensor(leaf)) for leaf in tf.nest.flatten(result)]


def _seconds(run, repeats=1):
    with getattr(run, "context", contextlib.nullcontext)():
        start = time.perf_counter()
        for _ in range(repeats):
            result = run()
        return (time.perf_counter() - start) / repeats, result


def _warmed(run, workload):
    return _seconds(run, workload.warm_calls)[1]


def _check_equal(results):
    expected = _as_arrays(results[BASELINE])
    for name, result in results.items():
        for found, wanted in zip(_as_arrays(result), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=2e-3, atol=1e-4, err_msg=name)


def measure(workload: Workload) -> dict[str, Timing]:
    runs = {name: build() for name, build in workload.contenders.items()}
    first = {name: _seconds(run) for name, run in runs.items()}
    _check_equal({name: result for name, (_, result) in first.items()})
    # The first two make as many calls, since a training step changes what the next one gives.
    _check_equal({name: _warmed(runs[name], workload) for name in list(runs)[:2]})
    warm = {name: min(_seconds(run)[0] for _ in range(3)) for name, run in runs.items()}
    times = {name: [] for name in runs}
    gc.collect()
    for index in range(workload.rounds):
        for name, run in runs.items():
            # A slow contender runs in few rounds, and a quick one many times in each.
            if index < 3 or warm[name] < 5 * warm[BASELINE]:
                times[name].append(_seconds(run, max(1, int(0.01 / warm[name])))[0])
    return {name: _timing(first[name][0], times[name], times[BASELINE]) for name in runs}


def _timing(first, times, baseline):
    low, median, high = statistics.quantiles(times, n=4, method="inclusive")
    ratio = statistics.median(a / b for a, b in zip(times, baseline, strict=False))
    return Timing(first, median, (high - low) / median, ratio)


def peak_bytes(build, warm_calls) -> int:
    """The most memory that tensors take during a warm call. Needs TensorFlow's BFC allocator."""
    # The allocator charges a whole block for a new one, and cuts to size one that it already has.
    tf.zeros([2**27])
    run = build()
    _seconds(run, warm_calls)
    gc.collect()
    tf.config.experimental.reset_memory_stats("CPU:0")
    before = tf.config.experimental.get_memory_info("CPU:0")["current"]
    _seconds(run)
    return max(tf.config.experimental.get_memory_info("CPU:0")["peak"] - before, 0)
