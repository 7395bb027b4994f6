"""The judge sees each kind of difference, and a case passes only with the verdict that it pins."""

import collections
import os

import forks
import judge
import pin
import pytest
import tensorflow as tf
from support import assert_close

STEP = """import random

import tensorflow as tf

{pinned}


@tf.function
def step(x):
    return {result}


def run():
    return [step(tf.ones([size])) for size in (1, 2)]
"""
COMPILES, IS_REFUSED = "x + 1", "x + random.random()"


@pytest.fixture
def case(tmp_path):
    def write(pinned, result):
        path = tmp_path / "draft.py"
        path.write_text(STEP.format(pinned=pinned, result=result), encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "pair",
    [
        pytest.param(lambda: ({"a": 1, "b": 2}, {"b": 2, "a": 1}), id="dict order"),
        pytest.param(lambda: ({"a": 1}, collections.OrderedDict(a=1)), id="dict type"),
        pytest.param(lambda: ([1], collections.deque([1])), id="sequence type"),
        pytest.param(lambda: ([1], tf.constant([1])), id="stacked"),
        pytest.param(lambda: (tf.ones([1]), tf.sparse.from_dense([1.0])), id="sparse"),
        pytest.param(lambda: (tf.ones([2]), _slices([0, 1], [1.0, 1.0])), id="slices"),
        pytest.param(lambda: (_slices([0], [1.0]), _slices([0, 1], [1.0, 0.0])), id="rows"),
        pytest.param(lambda: ([[1]], tf.ragged.constant([[1]])), id="ragged"),
        pytest.param(lambda: (tf.ones([]), tf.ones([], tf.float64)), id="dtype"),
        pytest.param(lambda: (tf.ones([]), tf.ones([1])), id="shape"),
    ],
)
def test_a_difference_is_seen(pair):
    left, right = pair()
    for found, wanted in ((left, right), (right, left)):
        assert_close(wanted, wanted)
        with pytest.raises(AssertionError):
            assert_close(found, wanted)


def _slices(rows, values):
    return tf.IndexedSlices(tf.constant(values), tf.constant(rows), tf.constant([2]))


@pytest.mark.parametrize(
    ("pinned", "result", "complaint"),
    [
        ("", IS_REFUSED, "inscope cannot compile"),
        ('REFUSED = "host-read"', IS_REFUSED, "pins the refusal host-read"),
        ('REFUSED = "unknown-call"', COMPILES, "It compiles now"),
        ("MAY_REFUSE = True", COMPILES, "MAY_REFUSE is no verdict"),
        ("MAX_TRACES = 1", COMPILES, "more than MAX_TRACES"),
        ("", "tf.constant(tf.executing_eagerly())", "in place of"),
    ],
)
def test_a_wrong_verdict_fails(case, pinned, result, complaint):
    with pytest.raises(AssertionError, match=complaint):
        judge.check(case(pinned, result))


@pytest.mark.parametrize(("result", "kind"), [(COMPILES, ""), (IS_REFUSED, "unknown-call")])
def test_pinning_replaces_a_may(case, tmp_path, result, kind):
    pin.pin(case("MAY_REFUSE = True", result), tmp_path / "subject")
    assert judge.Verdict.of(tmp_path / "subject" / "draft.py") == judge.Verdict(refused=kind)


def test_pinning_files_no_refusal_that_the_draft_does_not_allow(case, tmp_path):
    with pytest.raises(AssertionError, match="inscope cannot compile"):
        pin.pin(case("", IS_REFUSED), tmp_path / "subject")
    assert not (tmp_path / "subject").exists()


def test_a_process_that_dies_fails_its_test():
    with pytest.raises(AssertionError, match="the process died"):
        forks.run(os._exit, 0)
