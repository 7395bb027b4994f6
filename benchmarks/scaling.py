"""How costs grow: with the length of a loop, of a history, of a run, and with unused state."""

import functools
import gc
import multiprocessing
import pathlib
import resource
import runpy
import statistics
import tempfile
import time
import types

import loops
import tensorflow as tf

import inscope


def _median_seconds(runs, rounds, repeats=1):
    times = [[] for _ in runs]
    for _ in range(rounds + 1):
        for run, found in zip(runs, times, strict=True):
            start = time.perf_counter()
            for _ in range(repeats):
                run()
            found.append(time.perf_counter() - start)
    return [statistics.median(found[1:]) for found in times]


def _longer_loops(loss_of, layers):
    runs = [
        loops.with_gradient(loss_of, inscope.function, steps, layers=layers)
        for steps in (400, 4000)
    ]
    for run, calls in zip(runs, (150, 20), strict=True):
        for _ in range(calls):
            run()
    short, long = _median_seconds(runs, rounds=15)
    return f"{long / short:.1f} times"


def _longer_history():
    def appender(length):
        history, x = [0.0] * length, tf.constant(1.0)
        append = inscope.function(lambda x: history.append(x))
        return lambda: append(x)

    short, long = _median_seconds([appender(10), appender(1_000_000)], rounds=15, repeats=100)
    return f"{long / short:.2f} times"


def _longer_results():
    doubles = inscope.function(lambda count: [2 * number for number in tf.range(count)])
    runs = [functools.partial(doubles, tf.constant(count)) for count in (10_000, 100_000)]
    short, long = _median_seconds(runs, rounds=3)
    return f"{long / short:.1f} times"


def _unused_state():
    def first_call(records):
        state = types.SimpleNamespace(records=records, count=0)

        def tick():
            state.count += 1

        return lambda: inscope.function(tick)()

    bare, laden = _median_seconds([first_call([]), first_call([{} for _ in range(10**6)])], 5)
    return f"{laden - bare:+.3f} s"


def _early_returns():
    def first_call(count, folder):
        tests = "".join(f"    if x < {n}:\n        return x * {n}\n" for n in range(count))
        path = pathlib.Path(folder, f"returns_{count}.py")
        path.write_text(f"def pick(x):\n{tests}    return -x\n")
        pick = runpy.run_path(str(path))["pick"]
        return lambda: inscope.function(pick, strict=True)(tf.constant(7.5))

    with tempfile.TemporaryDirectory() as folder:
        few, many = _median_seconds([first_call(10, folder), first_call(100, folder)], rounds=3)
    return f"{many / few:.1f} times"


def _resident_bytes():
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * resource.getpagesize()


def _many_calls():
    state, x = types.SimpleNamespace(count=0, mean=tf.constant(0.0)), tf.constant(1.0)

    @inscope.function
    def add(x):
        state.count += 1
        state.mean += (x - state.mean) / state.count

    for _ in range(1000):
        add(x)
    gc.collect()
    before = _resident_bytes()
    for _ in range(100_000):
        add(x)
    return f"{(_resident_bytes() - before) / 1e6:+.1f} MB"


def measurements():
    # A process of its own, since what earlier workloads left behind moves the resident size too.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield "resident memory after 100,000 calls", pool.apply(_many_calls)
    yield "layered loop, 4,000 steps over 400", _longer_loops(loops.layered, loops.LAYERS)
    yield "loop that reads outs[-1], 4,000 steps over 400", _longer_loops(loops.reads_last, 1)
    yield "returning a list of 100,000 scalars, over one of 10,000", _longer_results()
    yield "an append at a million items, over one at ten", _longer_history()
    yield "tracing beside a million dicts that are not touched", _unused_state()
    yield "first call with 100 early returns, over one with 10", _early_returns()
