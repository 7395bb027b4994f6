"""What `inscope.enable()` costs on other people's libraries, over plain `tf.function`.

    TF_USE_LEGACY_KERAS=1 PYTHONPATH=DIR python benchmarks/libraries.py [--rounds N] [PROGRAM...]

`DIR` holds `tests/libraries/requirements.txt`. Each program of `tests/libraries/programs` runs with
and without inscope in turns, in fresh processes. It prints the table of the manual.
"""

import argparse
import collections
import importlib.metadata
import multiprocessing
import statistics
import sys
import time
import warnings
from pathlib import Path

import tensorflow as tf

import inscope

PROGRAMS = Path(__file__).parents[1] / "tests" / "libraries" / "programs"
DISTRIBUTIONS = {
    "absl": "absl-py",
    "gin": "gin-config",
    "keras_hub": "keras-hub",
    "keras_tcn": "keras-tcn",
    "ml_collections": "ml-collections",
    "opt_einsum": "opt-einsum",
    "sonnet": "dm-sonnet",
    "tensorflow_text": "tensorflow-text",
    "tf_agents": "tf-agents",
    "tfp": "tensorflow-probability",
    "tfrs": "tensorflow-recommenders",
}
"""By the start of a program's name, where its first word is not the library."""
WARM_SECONDS = 0.3


def record_calls():
    """Returns, for each function, the CPU time and a replay of each of its outermost calls."""
    cls = type(tf.function(lambda: None))
    calls, call, depth = collections.defaultdict(list), cls.__call__, 0

    def timed(function, /, *args, **kwargs):
        nonlocal depth
        start, depth = time.process_time(), depth + 1
        try:
            return call(function, *args, **kwargs)
        finally:
            depth -= 1
            if not depth and tf.executing_eagerly():
                takes_data = any(isinstance(arg, tf.data.Iterator) for arg in args)
                replay = None if takes_data else lambda: call(function, *args, **kwargs)
                calls[function].append((time.process_time() - start, replay))

    cls.__call__ = timed
    return calls


def warm_seconds(calls):
    """A step of `fit` takes its batch from an iterator, and so cannot be made again."""
    replay = calls[-1][1]
    if replay is None:
        return statistics.median(seconds for seconds, _ in calls[2:])
    replay(), replay()
    times, end = [], time.process_time() + WARM_SECONDS
    while (start := time.process_time()) < end:
        replay()
        times.append(time.process_time() - start)
    return statistics.median(times)


def measure(path, is_enabled):
    """The times of its costliest function's first call, of all its calls, and of a warm one."""
    warnings.simplefilter("ignore")
    sys.stdout = sys.stderr
    if is_enabled:
        inscope.enable()
    calls = record_calls()
    sys.path.append(str(path.parent))
    try:
        importlib.import_module(path.stem).run()
    except Exception:
        if is_enabled:
            raise
        return None
    totals = {function: sum(seconds for seconds, _ in each) for function, each in calls.items()}
    if not totals:
        return None
    falls_back = is_enabled and any(f.eager_calls for f in inscope.explain().functions)
    costliest = calls[max(totals, key=totals.get)]
    return costliest[0][0], sum(totals.values()), warm_seconds(costliest), falls_back


def in_fresh_process(path, is_enabled):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(measure, (path, is_enabled))


def medians(runs):
    return None if None in runs else [statistics.median(each) for each in zip(*runs, strict=True)]


def row(path, rounds):
    pairs = [[in_fresh_process(path, is_on) for is_on in (False, True)] for _ in range(rounds)]
    stock, ours = map(medians, zip(*pairs, strict=True))
    if ours is None:
        return None  # It calls no compiled function eagerly.
    prefix = next((p for p in DISTRIBUTIONS if path.stem.startswith(p)), path.stem.split("_")[0])
    library = DISTRIBUTIONS.get(prefix, prefix)
    use = path.stem.removeprefix(prefix).replace("_", " ").strip()
    outcome = "runs eagerly" if ours[3] else "compiles"
    if stock is None:
        outcome += ", and fails under plain `tf.function`"
    ratios = (f"{ours[index] / stock[index]:.2f}" if stock else "" for index in range(3))
    return library, importlib.metadata.version(library), use, outcome, *ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=5, help="processes for each median")
    parser.add_argument("programs", nargs="*")
    options = parser.parse_args()
    paths = [PROGRAMS / f"{name}.py" for name in options.programs]
    with inscope.enable():
        pass  # Importing is no part of a call, and plain TensorFlow has been imported too.
    print("| Library | Version | Use | Outcome | First call | All calls | Warm call |")
    print("|---|---|---|---|---:|---:|---:|")
    for path in paths or sorted(PROGRAMS.glob("*.py")):
        if cells := row(path, options.rounds):
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
