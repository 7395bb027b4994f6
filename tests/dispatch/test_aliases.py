"""What a loop has copied is not stored beside its source, and may be stored alone."""

import types

import pytest
import tensorflow as tf
from support import compiled

import inscope


def read_back(state, n):
    state.history = []
    for i in tf.range(n):
        state.history.append({"step": i})
    state.last = state.history[-1]


def kept_in_a_local(state, n):
    state.history, record = [], {"step": n}
    for i in tf.range(n):
        record = {"step": i}
        state.history.append(record)
    state.last = record


def read_twice(state, n):
    history = [{"step": i} for i in tf.range(n)]
    state.first, state.last = history[0], history[-1]


def shared_with_a_slot(state, n):
    state.items, items = [n], [n + 1]
    for i in tf.range(n):
        state.items = items = [i]
    state.other = items


@pytest.mark.parametrize("function", [read_back, kept_in_a_local, read_twice, shared_with_a_slot])
def test_a_copy_stored_beside_its_source_is_refused_before_any_write(function):
    state = types.SimpleNamespace()
    with pytest.raises(inscope.CompileError) as caught:
        compiled(function)(state, tf.constant(2))
    assert caught.value.kind == "aliasing"
    assert vars(state) == {}


def test_the_fallback_keeps_one_object():
    state = types.SimpleNamespace()
    with pytest.warns(inscope.FallbackWarning):
        inscope.function(read_back)(state, tf.constant(2))
    assert state.last is state.history[-1]
    assert state.last == {"step": 1}


def test_a_first_value_that_no_trip_replaces_stays_one_object():
    @compiled
    def run(state, n):
        state.first = record = {"step": n}
        for i in tf.range(n):
            record = {"step": i}
        state.last = record

    state = types.SimpleNamespace()
    for trips in (0, 2):
        run(state, tf.constant(trips))
        assert (state.last is state.first) == (trips == 0)


def test_a_copy_whose_source_is_not_stored_compiles():
    @compiled
    def run(state, n):
        history = [[[i], [i + 1]] for i in tf.range(n)]
        state.last, state.steps = history[-1], [item[0][0] for item in history]

    state = types.SimpleNamespace()
    run(state, tf.constant(2))
    assert vars(state) == {"last": [[1], [2]], "steps": [0, 1]}
