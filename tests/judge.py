"""Runs a case eagerly and compiled, each in a process of its own, and checks its verdict.

A case is a program that knows nothing of inscope. The right answer is what its `run()` returns
under `tf.config.run_functions_eagerly(True)`. CONTRIBUTING.md describes what a case may set.
"""

import ast
import dataclasses
import functools
import importlib.util
import random
import sys
import traceback
import warnings

import forks
import numpy as np
import tensorflow as tf
from leaves import assert_same, leaves_of
from tensorflow.python import pywrap_tfe

import inscope

_RUNS_WHEN_UNDECORATED = 4


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What a case pins, each under the field's name in capitals. The defaults say it compiles."""

    refused: str = ""
    fails: str = ""
    max_traces: int = 8
    eager_calls: int = 0
    compile: tuple = ()
    max_eager_share: float = 0.25

    @classmethod
    def of(cls, path):
        names = {field.name.upper() for field in dataclasses.fields(cls)}
        pinned = {}
        for name, node in assignments(path.read_text(encoding="utf-8")):
            assert not name.startswith("MAY_"), f"{name} is no verdict: run tests/pin.py on {path}"
            if name in names:
                pinned[name.lower()] = ast.literal_eval(node.value)
        return cls(**pinned)


def assignments(source):
    """Yields the name and the node of each simple assignment at the top level."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield node.targets[0].id, node


@dataclasses.dataclass
class Observation:
    leaves: dict | None = None
    error: str = ""
    refusal: str = ""
    refusal_text: str = ""
    traces: int = 0
    eager_calls: int = 0
    eager_ops: int = 0
    warnings: int = 0


def check(path):
    """Asserts that the case does just what it pins."""
    verdict = Verdict.of(path)
    eager = observe(path, "eager", verdict.compile)
    assert eager.leaves is not None, eager.error
    if verdict.compile:
        _check_undecorated(path, verdict, eager)
        return
    compiled = observe(path, "strict")
    if kind := verdict.refused or verdict.fails:
        outcome = compiled.error or "It compiles now: run tests/pin.py on it."
        assert compiled.refusal == kind, f"The case pins the refusal {kind}.\n{outcome}"
        assert path.name in compiled.refusal_text, f"No line of the case in:\n{compiled.error}"
    if verdict.fails:
        return
    if verdict.refused:
        compiled = observe(path, "fallback")
    assert compiled.leaves is not None, compiled.error
    assert_same(eager.leaves, compiled.leaves)
    if verdict.refused:
        assert compiled.warnings > 0, "The fallback gave no warning."
    else:
        _assert_at_most(compiled.eager_calls, verdict.eager_calls, "EAGER_CALLS")
    _assert_at_most(compiled.traces, verdict.max_traces, "MAX_TRACES")


def _check_undecorated(path, verdict, eager):
    compiled = observe(path, "compile", verdict.compile)
    assert compiled.leaves is not None, compiled.error
    assert_same(eager.leaves, compiled.leaves)
    assert compiled.warnings == 0, "`inscope.compile` gave a FallbackWarning."
    share = compiled.eager_ops / eager.eager_ops
    _assert_at_most(share, verdict.max_eager_share, "MAX_EAGER_SHARE")
    _assert_at_most(compiled.traces, verdict.max_traces, "MAX_TRACES")


def _assert_at_most(found, limit, name):
    assert found <= limit, f"{found} is more than {name}, which is {limit}."


def observe(path, mode, undecorated=()):
    """`mode` is "eager", "strict", "fallback" or "compile", which wraps the `undecorated` names."""
    return forks.run(_observe, path, mode, undecorated)


def _observe(path, mode, undecorated):
    seen = Observation()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", inscope.FallbackWarning)
        try:
            if mode in ("strict", "fallback"):
                inscope.enable(strict=mode == "strict")
            tf.config.run_functions_eagerly(mode == "eager" and not undecorated)
            case = _load(path)
            if undecorated:
                seen.leaves = _run_undecorated(case, mode, undecorated, seen)
            else:
                seen.leaves = dict(leaves_of(case.run()))
        except Exception as error:
            seen.error = traceback.format_exc()
            if isinstance(error, inscope.CompileError):
                seen.refusal, seen.refusal_text = error.kind, str(error)
    functions = inscope.explain().functions
    seen.traces = sum(function.traces for function in functions)
    seen.eager_calls = sum(function.eager_calls for function in functions)
    seen.warnings = sum(issubclass(w.category, inscope.FallbackWarning) for w in caught)
    return seen


def _load(path):
    random.seed(0)
    np.random.seed(0)
    tf.random.set_seed(0)
    sys.path.insert(0, str(path.parent))
    if importlib.util.find_spec("tf_keras") is None:
        sys.modules["tf_keras"] = importlib.import_module("keras")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    case = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(case)
    return case


def _run_undecorated(case, mode, names, seen):
    """Runs the case several times, and counts the eager ops of those functions in the last run."""
    execute, depth = pywrap_tfe.TFE_Py_FastPathExecute, 0

    def execute_counted(*args):
        seen.eager_ops += depth > 0
        return execute(*args)

    def counting(function):
        def call(*args, **kwargs):
            nonlocal depth
            depth += 1
            try:
                return function(*args, **kwargs)
            finally:
                depth -= 1

        return call

    pywrap_tfe.TFE_Py_FastPathExecute = execute_counted
    for *owners, name in (dotted.split(".") for dotted in names):
        owner = functools.reduce(getattr, owners, case)
        function = getattr(owner, name)
        if mode == "compile":
            function = inscope.compile(function, warmup=1)
        setattr(owner, name, counting(function))
    leaves = {}
    for run in range(1, _RUNS_WHEN_UNDECORATED + 1):
        seen.eager_ops = 0
        leaves.update(leaves_of(case.run(), f"run {run}'s result", exact=True))
    return leaves
