"""Refusals, the eager fallback, retracing, and what `explain` tells of them."""

import contextlib
import gc
import json
import logging
import random
import types
import warnings

import pytest
import tensorflow as tf
from support import compiled

import inscope
from inscope._dispatch import caller
from inscope._dispatch.caller import caller_of


def test_a_refused_function_runs_eagerly_with_one_warning_and_one_attempt(capsys):
    counter, log = tf.Variable(0), []

    @inscope.function
    def step(x):
        counter.assign_add(1)
        log.append(x)
        print("step")
        return x + random.randint(1, 1)

    with pytest.warns(inscope.FallbackWarning) as caught:
        results = [int(step(tf.constant(n))) for n in range(4)]
    assert (results, int(counter), len(log)) == ([1, 2, 3, 4], 4, 4)
    assert capsys.readouterr().out == "step\n" * 4
    assert [(w.filename, "random.randint" in str(w.message)) for w in caught] == [(__file__, True)]
    (report,) = inscope.explain(step).functions
    assert (report.traces, report.eager_calls, report.fallbacks[0].kind) == (1, 4, "unknown-call")


def test_other_kinds_of_call_still_compile():
    @inscope.function
    def maybe(noisy):
        return noisy and random.random() >= 0

    with pytest.warns(inscope.FallbackWarning):
        assert maybe(True)
    assert not maybe(False)
    assert inscope.explain(maybe).functions[0].eager_calls == 1


def test_a_refusal_sticks_whatever_catches_it():
    def swallows(x):
        try:
            return x + random.random()
        except BaseException:
            return x

    with pytest.raises(inscope.CompileError, match="random"):
        compiled(swallows)(tf.constant(1.0))


def test_a_refusal_is_an_error_where_eager_cannot_run():
    with warnings.catch_warnings(), pytest.raises(inscope.CompileError):
        warnings.simplefilter("ignore", inscope.FallbackWarning)
        inscope.function(lambda x: tf.gradients(x * random.random(), x))(tf.constant(1.0))


def test_strictness_is_inherited_unless_it_is_given():
    with inscope.enable(strict=True):
        with pytest.raises(inscope.CompileError):
            inscope.function(lambda: random.random())()
        with pytest.warns(inscope.FallbackWarning):
            assert 0 <= inscope.function(lambda: random.random(), strict=False)() < 1


def test_a_retrace_warning_names_the_guard_and_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(caller, "MOST_ENTRIES", 20)
    f = compiled(lambda batch: batch)
    with pytest.warns(inscope.RetraceWarning, match="the shape of batch") as caught:
        for rank in range(caller.MOST_ENTRIES + 5):
            f(tf.zeros([1] * rank))
    assert sum(w.category is inscope.RetraceWarning for w in caught) == 1
    assert len(caller_of(f).entries) == caller.MOST_ENTRIES


def test_explain_lists_what_plain_tf_function_would_get_wrong(caplog):
    state = types.SimpleNamespace(count=0, mode="<b>")

    @compiled
    def step(x):
        state.count += 1
        print("<script>")
        return x if state.mode == "<b>" else -x

    with caplog.at_level(logging.INFO, logger="inscope"):
        for state.mode in ("<b>", "<b>", "<b>", "other"):
            step(tf.constant(1))
    report = inscope.explain(step)
    (function,) = report.functions
    assert (function.calls, function.traces, function.carried) == (4, 3, ["state.count"])
    assert function.causes[-1] == "the value of state.mode changed"
    flagged = {finding.source for finding in function.wrong_under_tf_function}
    assert flagged == {
        "state.count += 1",
        'print("<script>")',
        'return x if state.mode == "<b>" else -x',
    }
    assert "state.count" in str(report)
    assert "<script>" not in report._repr_html_()
    assert json.loads(json.dumps(report.to_dict()))["functions"][0]["calls"] == 4
    assert len(caplog.records) == 3


def test_names_and_keys_reach_generated_code_as_data():
    nasty = "']; raise SystemExit #\n{0}"
    table, holder = {nasty: 1}, types.SimpleNamespace()

    @compiled
    def step(**named):
        table[nasty] += named[nasty]
        setattr(holder, nasty, nasty)

    for _ in range(3):
        step(**{nasty: 2})
    assert (table, vars(holder)) == ({nasty: 7}, {nasty: nasty})


def test_a_refusal_leaves_the_scopes_that_an_exit_stack_has_entered():
    @inscope.function
    def run(x):
        with contextlib.ExitStack() as stack:
            stack.enter_context(tf.variable_creator_scope(lambda make, **given: make(**given)))
            stack.enter_context(tf.name_scope("inner"))
            return x + int(random.random())

    with pytest.warns(inscope.FallbackWarning):
        assert run(tf.constant(1)) == 1


@pytest.mark.filterwarnings("ignore::inscope.FallbackWarning")
def test_a_new_list_is_converted_though_old_garbage_holds_it():
    @inscope.function
    def step(x):
        found = [int(x.numpy())]
        cycle = [found]
        cycle.append(cycle)
        gc.collect(1)
        return found

    assert tf.is_tensor(step(tf.constant(3))[0])
