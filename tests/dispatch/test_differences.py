"""Each way in which a compiled function is known to differ from eager execution."""

import concurrent.futures
import threading
import types

import pytest
import tensorflow as tf
from support import compiled

import inscope


def test_an_exported_graph_fails_on_an_empty_stack():
    def rank_of_stack(trips):
        return tf.rank(tf.stack([tf.ones(2) for _ in tf.range(trips)]))

    twin, none = compiled(rank_of_stack), tf.constant(0)
    exported = twin.get_concrete_function(none)
    assert (rank_of_stack(0), twin(none), exported(tf.constant(1))) == (1, 1, 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="empty list"):
        exported(none)


def test_an_op_that_fails_after_a_variable_write_leaves_python_state_as_it_was():
    state, variable = types.SimpleNamespace(calls=0), tf.Variable(0)

    @compiled
    def pick(index):
        state.calls += 1
        return tf.gather([1, 2], index + variable.assign_add(1))

    with pytest.raises(tf.errors.InvalidArgumentError):
        pick(tf.constant(7))
    assert (state.calls, int(variable)) == (0, 1)


def test_threads_that_write_the_same_state_are_right_under_a_lock():
    state, lock = {"total": tf.constant(0)}, threading.Lock()

    @compiled
    def add():
        state["total"] += 1

    def work(_):
        with lock:
            add()

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))
    assert state["total"] == 200


@pytest.mark.parametrize("through", ["argument", "variable"])
def test_a_gradient_through_what_a_raising_call_wrote_is_an_error(through):
    state, weight, x = {}, tf.Variable(2.0), tf.constant(3.0)

    @inscope.function(strict=True)
    def step(x):
        state["product"] = weight * x
        if x > 0:
            raise ValueError("positive")

    with tf.GradientTape(persistent=True) as tape:
        if through == "argument":
            tape.watch(x)
        with pytest.raises(ValueError, match="positive"):
            step(x)
        unrelated = weight * weight
    assert state["product"] == 6
    assert tape.gradient(unrelated, weight) == 4
    with pytest.raises(inscope.CompileError, match="before it raised"):
        tape.gradient(state["product"], x if through == "argument" else weight)


def test_an_op_with_its_own_seed_draws_other_numbers_in_a_loop():
    def rows(trips):
        return tf.stack([tf.random.uniform([], seed=11) for _ in tf.range(trips)])

    tf.random.set_seed(None)
    drawn = [*rows(2).numpy(), *compiled(rows)(tf.constant(2)).numpy(), *rows(2).numpy()]
    tf.random.set_seed(None)
    assert [*drawn[:2], *drawn[4:]] == list(rows(4).numpy()) and len(set(drawn)) == 6


def test_a_concrete_function_with_seeds_starts_again_in_each_trace():
    concrete = tf.function(lambda: tf.random.uniform([1], seed=2)).get_concrete_function()

    def draw(_):
        return concrete()

    twin = compiled(draw)
    assert draw(None) != draw(None) and twin(None) == twin(True)
