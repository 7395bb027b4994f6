"""The quicker copy of a function gives what the function gives."""

import collections
import gc

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, check, compiled, floats, runner_of
from tensorflow.python.eager import context

from inscope import _tuning
from inscope._tuning import strides

COUNTS = [0, 1, strides.MOST_STEPS - 1, strides.MOST_STEPS, 2 * strides.MOST_STEPS + 3]


def tuned_ops(function):
    opened = _tuning.opened(runner_of(function).function.name.decode())
    definitions = _tuning.tuned_definitions(opened)
    return collections.Counter(node.op for each in definitions for node in each.node_def)


def count_of_loops(function):
    ops = tuned_ops(function)
    return ops["While"] + ops["StatelessWhile"]


def test_each_number_of_trips_with_a_gradient():
    def run(x, count):
        with tf.GradientTape() as tape:
            tape.watch(x)
            outs = [x]
            for step in tf.range(count):
                outs.append(tf.tanh(outs[-1]) ** 2 + 0.1 * tf.cast(step, tf.float32))
            total = tf.reduce_sum(tf.stack(outs))
        return outs, tape.gradient(total, x)

    twin = check(run, *((floats(0.5, -1), tf.constant(count)) for count in COUNTS))
    assert count_of_loops(twin) == 4
    assert tuned_ops(twin)["Log"] == 0  # The gradient of the exponent is not asked for.


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("increment", [1, 3])
def test_counters_at_the_ends_of_their_type(dtype, increment):
    def run(start, limit):
        def goes(i, trips):
            return tf.logical_and(i < limit, trips < 30)

        return tf.while_loop(goes, lambda i, trips: (i + increment, trips + 1), (start, 0))

    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    spans = [(0, 50), (5, 0), (most - 9, most), (least, most), (least, least + 2), (most, least)]
    twin = check(run, *([tf.constant(end, dtype) for end in span] for span in spans))
    assert count_of_loops(twin) == 2


@pytest.mark.parametrize(
    "step",
    [lambda i, n: (i + 1, n - 1), lambda i, n: (i * 2, n), lambda i, n: (n + 1, n)],
    ids=["limit moves", "counter doubles", "counter jumps"],
)
def test_loop_that_is_not_counted_keeps_single_steps(step):
    twin = check(lambda n: tf.while_loop(lambda i, n: i < n, step, (1, n)), [tf.constant(40)])
    assert count_of_loops(twin) == 1


@pytest.mark.parametrize("has_branch", [False, True], ids=["single thread", "default executor"])
def test_writes_to_variables_keep_their_order(has_branch):
    def run(a, b, count):
        seen = []
        for _ in tf.range(count):
            seen.append(a.read_value())
            a.assign(0.5 * a + b)
            b.assign_sub(a * 0.25)
        if has_branch and a > 0:
            b.assign_add(1.0)
        return seen, a + b

    twin, ours, theirs = compiled(run), *([tf.Variable(1.0), tf.Variable(2.0)] for _ in range(2))
    for count in map(tf.constant, COUNTS):
        assert_close([twin(*ours, count), ours], [run(*theirs, count), theirs])
    assert count_of_loops(twin) == 2


def test_steps_share_what_does_not_change():
    weight = tf.Variable(0.5)

    def run(x, count):
        for _ in tf.range(count):
            x = tf.sin(x) * tf.exp(weight)
        return x

    ops = tuned_ops(check(run, (floats(1), tf.constant(20))))
    assert (ops["Sin"], ops["Exp"]) == (strides.MOST_STEPS + 1, 2)


def test_reads_between_two_writes_are_merged():
    def run(rate, x):
        before = [x * rate + index for index in range(6)]
        rate.assign_add(1.0)
        between = [x * rate + index for index in range(6)]
        for _ in tf.range(3):
            rate.assign(rate * rate)
        return before, between, x * rate + rate

    twin, ours, theirs = compiled(run), tf.Variable(0.1), tf.Variable(0.1)
    assert_close(twin(ours, floats(2)), run(theirs, floats(2)))
    assert tuned_ops(twin)["ReadVariableOp"] == 3 + (1 + strides.MOST_STEPS)


def test_reads_stay_apart_beside_a_callback():
    rate = tf.Variable(1.0)
    twin = compiled(lambda x: (tf.py_function(tf.sin, [x], x.dtype), [x * rate for _ in range(12)]))
    twin(floats(2))
    assert tuned_ops(twin)["ReadVariableOp"] == 12


def test_seeded_random_op_draws_new_numbers_on_each_trip():
    draw = compiled(lambda n: tf.stack([tf.random.uniform([], seed=1) for _ in tf.range(n)]))
    assert len(set(draw(tf.constant(40)).numpy())) == 40


def test_unread_state_is_dropped_in_inner_loops_too():
    def run(x, count):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in tf.range(count):
                for _ in tf.range(count):
                    y = 0.1 * y**2 + x
        return y, tape.gradient(y, x)

    assert tuned_ops(check(run, (floats(1), tf.constant(9))))["Log"] == 0


@pytest.mark.parametrize("has_branch", [False, True], ids=["single thread", "default executor"])
def test_failure_after_a_write_names_the_users_line_or_how_to_find_it(has_branch):
    calls = tf.Variable(0.0)

    @compiled
    def run(values, count):
        total = calls.assign_add(1.0) * (1.0 if has_branch and count > 0 else 0.0)
        for index in tf.range(count):
            total += tf.gather(values, index)
        return total

    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        run(floats(1, 2, 3), tf.constant(20))
    line = f'{__file__}", line {run.python_function.__code__.co_firstlineno + 4},'
    assert (line if has_branch else "run_functions_eagerly") in str(caught.value)
    assert strides.MARK not in str(caught.value)


def test_failing_graph_that_writes_is_run_once():
    calls = tf.Variable(0)
    run = compiled(lambda values: tf.gather(values, calls.assign_add(5)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="run_functions_eagerly"):
        run(floats(1, 2, 3))
    assert calls == 5


def test_graph_that_the_single_thread_cannot_run_takes_the_default_executor():
    def run(x):
        _, taken = tf.raw_ops.Switch(data=x, pred=tf.reduce_sum(x) > 0)
        return taken + 1

    assert_close(compiled(run)(floats(1, 2)), floats(2, 3))


def test_copies_go_with_their_function():
    def copies():
        gc.collect()
        return {name for name in context.context().list_function_names() if strides.MARK in name}

    before = copies()
    twin = check(lambda n: tf.while_loop(lambda i: i < n, lambda i: [i + 1], [0]), [tf.constant(9)])
    assert copies() - before
    del twin
    assert not copies() - before


@pytest.mark.parametrize("count", [256, 257, 600])
def test_a_long_list_is_returned_whole(count):
    twin = compiled(lambda count: [step * 2 for step in tf.range(count)])
    assert list(map(int, twin(tf.constant(count)))) == list(range(0, 2 * count, 2))
