"""A graph that serves one call skips Grappler, unless it has a loop."""

import pytest
import tensorflow as tf
from support import assert_close, compiled

from inscope._compat import unoptimised
from inscope._dispatch import single_run


def straight(x):
    return x * 8


def branching(x):
    return x * 8 if x > 0 else x


def looping(x):
    if x > 0:
        while x < 8:
            x *= 2
    return x


@pytest.mark.parametrize(("body", "skips"), [(straight, True), (branching, True), (looping, False)])
def test_a_call_that_makes_a_variable(monkeypatch, body, skips):
    def runner_for(*args):
        runners.append(stock(*args))
        return runners[-1]

    def function(x):
        if not made:
            made.append(tf.Variable(1.0))
        return body(x) * made[0]

    made, runners, stock, twin = [], [], single_run.runner_for, compiled(function)
    monkeypatch.setattr(single_run, "runner_for", runner_for)
    for _ in range(3):
        assert_close(twin(tf.constant(1.0)), tf.constant(8.0))
    assert [type(runner.direct.__self__) is unoptimised.Direct for runner in runners] == [skips]
