"""A refusal shows the user's line, says where a value was made, fits its cause, and comes soon."""

import importlib
import itertools
import random
import time

import numpy as np
import pytest
import tensorflow as tf
from support import compiled

import inscope
from inscope._tracing.regions import branches

LIBRARY = """
import time

def stamp(x):
    return _inner(x)

def _inner(x):
    return x + time.time()
"""


def refusal_of(function, *args):
    with pytest.raises(inscope.CompileError) as refusal:
        compiled(function)(*args)
    return refusal.value


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "stamps-1.0.dist-info").mkdir()
    name = f"stamps_{tmp_path.name}"
    (tmp_path / f"{name}.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module(name)


def test_the_users_line_stands_above_the_librarys(installed):
    refusal = refusal_of(lambda x: installed.stamp(x), tf.constant(1.0))
    assert (refusal.site.filename, refusal.site.inner.function) == (__file__, "_inner")
    assert str(refusal).index("installed.stamp(x)") < str(refusal).index("x + time.time()")


def test_a_librarys_own_function_is_blamed_on_the_line_that_calls_it(installed):
    refusal = refusal_of(installed.stamp, tf.constant(1.0))
    assert (refusal.site.function, refusal.site.inner.function) == ("refusal_of", "_inner")


@pytest.mark.parametrize("size", [[], [2]])
def test_a_host_value_is_traced_back_to_where_it_was_made(size):
    def look_up(x):
        value = x.numpy()
        return {value: 1}

    made = look_up.__code__.co_firstlineno + 1
    refusal = refusal_of(look_up, tf.zeros(size))
    assert refusal.site.line == made + 1
    assert f"made at test_refusal_messages.py:{made}," in refusal.reason


GENERATOR, LEGACY = np.random.default_rng(0), np.random.RandomState(0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: random.random(),
        lambda: random.randint(0, 9),
        lambda: np.random.rand(),
        lambda: np.random.default_rng().normal(),
        lambda: GENERATOR.normal(),
        lambda: LEGACY.choice(3),
    ],
)
def test_randomness_is_sent_to_a_generator_and_not_to_trust(draw):
    remedy = refusal_of(draw).remedy
    assert "tf.random.Generator" in remedy
    assert "trust" not in remedy


def refused_afterwards(x):
    for _ in range(10_000):
        x *= 0.5
        if x < 0.1:
            break
    return x + time.time()


def refused_on_a_late_trip(x):
    for trip in range(10_000):
        x *= 0.5
        if x < 0.1:
            break
        if trip == 9_000:
            time.time()
    return x


@pytest.mark.parametrize("program", [refused_afterwards, refused_on_a_late_trip])
def test_a_long_loop_is_not_unrolled_on_the_way_to_a_refusal(program, monkeypatch):
    forks, run = [], branches.Fork.run
    monkeypatch.setattr(branches.Fork, "run", inscope.trust(lambda *a: forks.append(1) or run(*a)))
    assert refusal_of(program, tf.constant(1.0)).kind == "unknown-call"
    assert len(forks) < 500


def test_an_endless_iterator_is_refused_and_not_cut_short():
    def weighted(x, n):
        for _, weight in zip(tf.range(n), itertools.cycle([1, 2]), strict=False):
            x += weight
        return x

    assert refusal_of(weighted, tf.constant(0), tf.constant(3_000)).kind == "unrolling"


def test_predict_is_told_to_call_the_model():
    model = tf.keras.Sequential([tf.keras.layers.ReLU()])
    assert "`model(x)`" in str(refusal_of(lambda x: model.predict(x), tf.ones([1, 2])))
