"""Runs a case in a process of its own, and describes what it observed.

A case is a program that knows nothing of inscope. The right answer is what its `run()` returns
under `tf.config.run_functions_eagerly(True)`. It may set:

    MAY_REFUSE = True   under `strict`, a CompileError passes too
    MAY_FAIL = True     a CompileError passes in any mode: only a check in the graph can tell
    MAX_TRACES = 12     the most traces that the run may make
"""

import collections
import dataclasses
import importlib.util
import multiprocessing
import random
import sys
import traceback
import warnings
from collections.abc import Mapping

import numpy as np

_PRELOADED = ["tensorflow", "keras", "tf_keras", "inscope._install", "inscope._report"]


@dataclasses.dataclass
class Observation:
    leaves: dict | None = None
    error: str = ""
    refusal: str = ""
    settings: dict = dataclasses.field(default_factory=dict)
    traces: int = 0
    eager_calls: int = 0
    warnings: int = 0


def leaves_of(value, path="result"):
    import tensorflow as tf

    if isinstance(value, tf.RaggedTensor):
        value = value.to_list()
    elif isinstance(value, tf.SparseTensor):
        value = [value.indices, value.values, value.dense_shape]
    elif isinstance(value, tf.IndexedSlices):
        value = tf.convert_to_tensor(value)
    if isinstance(value, (Mapping, list, tuple, collections.deque)):
        items = list(value.items() if isinstance(value, Mapping) else enumerate(value))
        yield f"the length of {path}", len(items)
        yield f"whether {path} is a tuple", isinstance(value, tuple)
        for key, item in items:
            yield from leaves_of(item, f"{path}[{key!r}]")
    elif value is None or isinstance(value, (str, bytes, int, float)):
        yield path, value
    else:
        yield path, np.asarray(value.numpy() if hasattr(value, "numpy") else value)


def assert_same(expected, actual):
    """A Python number or string may have become a tensor, as a returned one does."""
    assert set(actual) == set(expected)
    for path, wanted in expected.items():
        found = actual[path]
        if isinstance(wanted, np.ndarray):
            assert isinstance(found, np.ndarray), path
            assert found.dtype == wanted.dtype, path
        elif isinstance(wanted, str) and isinstance(found, np.ndarray):
            found = found.item().decode()
        assert np.shape(found) == np.shape(wanted), path
        if np.asarray(wanted).dtype.kind in "fc":
            np.testing.assert_allclose(found, wanted, rtol=2e-4, atol=1e-5, err_msg=path)
        else:
            assert np.array_equal(found, wanted), f"{path}: {found} in place of {wanted}"


def _prepare(path, mode):
    import tensorflow as tf

    import inscope

    random.seed(0)
    np.random.seed(0)
    tf.random.set_seed(0)
    sys.path.insert(0, str(path.parent))
    if importlib.util.find_spec("tf_keras") is None:
        sys.modules["tf_keras"] = importlib.import_module("keras")
    if mode == "eager":
        tf.config.run_functions_eagerly(True)
    else:
        inscope.enable(strict=mode == "strict")


def _observe(path, mode, pipe):
    import inscope

    seen = Observation()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", inscope.FallbackWarning)
        try:
            _prepare(path, mode)
            spec = importlib.util.spec_from_file_location(path.stem, path)
            case = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(case)
            seen.settings = {
                name: value for name, value in vars(case).items() if name[:3] in ("MAY", "MAX")
            }
            seen.leaves = dict(leaves_of(case.run()))
        except Exception as error:
            seen.error = traceback.format_exc()
            seen.refusal = error.kind if isinstance(error, inscope.CompileError) else ""
    functions = inscope.explain().functions
    seen.traces = sum(function.traces for function in functions)
    seen.eager_calls = sum(function.eager_calls for function in functions)
    seen.warnings = sum(issubclass(w.category, inscope.FallbackWarning) for w in caught)
    pipe.send(seen)


def observe(path, mode):
    """`mode` is "eager", "strict" or "fallback"."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_observe, args=(path, mode, sender))
    process.start()
    sender.close()
    try:
        assert receiver.poll(300), f"{path.name} did not finish"
        return receiver.recv()
    finally:
        process.kill()
        process.join()
