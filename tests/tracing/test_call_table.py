"""The table of calls, held against the functions that it names."""

import datetime
import importlib
import inspect
import logging
import math
import operator
import os
import random
import sys
import time
import typing
import warnings
import zlib

import numpy as np
import pytest
import tensorflow as tf
from support import compiled

import inscope
from inscope._state.origins import Origin
from inscope._tracing.calls import listed, policy, tensorflow_calls
from inscope._tracing.calls.catalogue import Catalogue, functions_at
from inscope._tracing.calls.listed import Rule

NOT_IN_EVERY_VERSION = {
    *("math.cbrt", "math.exp2", "math.fma", "math.sumprod", "numpy.in1d", "numpy.trapezoid"),
    *("numpy.trapz", "numpy.fix", "os.process_cpu_count", "pathlib._abc.PurePathBase.*"),
    *("sys.exception", "numpy.integer.*", "numpy.floating.*"),
    *("logging.LoggerAdapter.fatal", "absl.logging.critical"),
}


@pytest.mark.parametrize(
    ("rule", "functions"),
    [
        (Rule.PURE, [math.cos, np.mean, np.add, np.linalg.inv, zlib.crc32]),
        (Rule.REPLAYED, [print, warnings.warn, logging.Logger.info]),
        (Rule.READ, [os.getenv, os.path.exists, os.cpu_count]),
        (Rule.FILLS, [np.copyto, np.put, np.place, np.fill_diagonal]),
        (Rule.REWRITTEN, [typing.cast, inspect.Signature.bind]),
        (Rule.REFUSED, [open, time.time, datetime.datetime.now, os.remove, random.random]),
        (Rule.REFUSED, [np.save, np.load, np.seterr, np.ufunc.at, np.ndarray.tofile]),
        (Rule.REFUSED, [np.random.seed, np.frompyfunc(print, 1, 1), zlib.compressobj]),
    ],
)
def test_rule(rule, functions):
    assert [listed.rule_of(function) for function in functions] == [rule] * len(functions)


def test_a_namesake_does_not_get_the_rule():
    def mean(values):
        return values.pop()

    mean.__module__, mean.__qualname__ = "numpy", "mean"
    assert listed.rule_of(mean) is Rule.REFUSED


def test_every_listed_path_names_a_function():
    tables = [*listed.TABLE.values(), *tensorflow_calls.TABLE.values()]
    paths = {
        (module, path)
        for table in tables
        for module, names in table.items()
        for path in names.split()
        if module not in ("keras", "tf_keras", "tree")
    }
    empty = {
        f"{module}.{path}"
        for module, path in paths
        if not list(functions_at(importlib.import_module(module), path))
    }
    assert empty <= NOT_IN_EVERY_VERSION


@pytest.mark.parametrize(
    ("table", "origin"), [(listed.TABLE, Origin.STANDARD), (tensorflow_calls.TABLE, Origin.LIBRARY)]
)
def test_a_listed_function_is_found_though_it_is_the_first_to_be_looked_up(table, origin):
    missed = [
        f"{module}.{path}"
        for modules in table.values()
        for module, paths in modules.items()
        if module in sys.modules
        for path in paths.split()
        for function in functions_at(sys.modules[module], path)
        if not Catalogue({"entry": {module: path}}, origin).find(function)
        and not Catalogue(table, origin).find(function)
    ]
    assert missed == []


def signature_of(function):
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def calls_allowed_by(signature):
    """The shortest call, the longest by position, and the longest by keyword."""
    every = [p for p in signature.parameters.values() if not p.name.startswith("_")]
    named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    positional = [p for p in named if p.kind is not p.KEYWORD_ONLY]
    keywords = {p.name: 0 for p in named if p.kind is not p.POSITIONAL_ONLY}
    required = {p.name: 0 for p in named if p.kind is p.KEYWORD_ONLY and p.default is p.empty}
    yield [0 for p in positional if p.default is p.empty], required
    yield [0] * len(positional), required
    yield [0] * (len(named) - len(keywords)), keywords


def test_each_handler_takes_what_its_function_takes():
    mismatches, compared = [], 0
    for function, handler in policy.own_handlers().items():
        real, ours = signature_of(function), signature_of(handler)
        if real is None or ours is None or function is typing.NewType.__call__:
            continue
        compared += 1
        for args, kwargs in calls_allowed_by(real):
            try:
                ours.bind(*args, **kwargs)
            except TypeError as error:
                mismatches.append(f"{function}{real}: {error}")
    assert compared > 60
    assert not mismatches, "\n".join(mismatches)


def test_arguments_that_a_handler_does_not_take_are_refused(monkeypatch):
    monkeypatch.setitem(policy._special_handlers(), id(round), policy.checked(lambda number: 0))
    with pytest.raises(inscope.CompileError):
        compiled(lambda: round(1.26, ndigits=1))()
    with pytest.warns(inscope.FallbackWarning):
        assert inscope.function(lambda: round(1.26, ndigits=1), strict=False)() == 1.3


def samples():
    matrix, row, text = np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([1.0, 0.0]), "a/b"
    indices, items = np.array([1, 0]), [2.0, 1.0]
    singles = [matrix, row, indices, items, text, b"ab", 2, 0.5]
    yield from ((each,) for each in singles)
    yield from ((left, right) for left in singles for right in singles)
    yield from [(row, row, row), (matrix, indices, 0), (text, text, text), (0, 1, 2)]


def pure_functions():
    """The plain functions. Methods are given arrays by the same path."""
    for module, names in listed.TABLE[Rule.PURE].items():
        for path in (name for name in names.split() if "." not in name):
            for function in functions_at(importlib.import_module(module), path):
                yield f"{module}.{path}", function


def outcome(function, args):
    try:
        return repr(function(*args))
    except Exception:
        return None


@pytest.mark.filterwarnings("ignore")
def test_no_pure_function_changes_its_arguments_or_draws(capsys):
    """Each runs on read-only arrays as on writable ones, unless it is given an `out`."""
    before, ran, offenders = (random.getstate(), repr(np.random.get_state())), set(), set()
    for name, function in pure_functions():
        for writable, frozen in zip(samples(), samples(), strict=True):
            for array in (each for each in frozen if isinstance(each, np.ndarray)):
                array.flags.writeable = False
            shown = repr(writable) if name not in ran else None
            if shown is None or outcome(function, frozen) is None:
                continue
            ran.add(name)
            if outcome(function, writable) is None or repr(writable) != shown:
                offenders.add(name)
    assert not offenders
    assert len(ran) > 0.9 * len(list(pure_functions()))
    assert (random.getstate(), repr(np.random.get_state())) == before
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "write",
    [
        lambda state, x: np.dot(np.eye(2), state + 1, state),
        lambda state, x: np.cumsum(state, out=state),
        lambda state, x: np.add(state, 1, state),
        lambda state, x: np.nan_to_num(state, copy=False),
        lambda state, x: np.dot(np.eye(2), x.numpy(), state),
        lambda state, x: np.clip(x.numpy(), 0, 1, state),
        lambda state, x: operator.methodcaller("clip", 0, 1, state)(state),
    ],
)
def test_a_pure_function_cannot_write_into_an_old_array(write):
    state = np.array([3.0, 4.0])
    with pytest.raises(inscope.CompileError) as refusal:
        compiled(lambda x: write(state, x))(tf.ones(2, tf.float64))
    assert refusal.value.kind == "unknown-call"
    assert state.tolist() == [3.0, 4.0]


def test_every_listed_function_of_tensorflow_gets_its_handler():
    for handler, modules in tensorflow_calls.TABLE.items():
        for path in modules["tensorflow"].split():
            for function in functions_at(tf, path):
                assert tensorflow_calls.handler(function).func is handler, path
