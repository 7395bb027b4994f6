"""A graph that fails stops where eager code would, and then does what eager code would."""

import contextlib
import copy
import gc
import math
import types
import weakref

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats, graph_ops

import inscope

NAN = float("nan")


def _eager_calls():
    return sum(function.eager_calls for function in inscope.explain().functions)


def eager_calls_among(make, calls):
    """Compares each call's outcome and state with eager's. Gives the count of eager calls."""
    found = []
    for decorate in (lambda function: function, compiled):
        state = types.SimpleNamespace(n=0, v=tf.Variable(0.0), w=tf.Variable(0.0))
        function, seen = decorate(make(state)), []
        before = _eager_calls()
        for args in calls:
            try:
                result = tf.convert_to_tensor(function(*map(tf.constant, args)))
            except Exception as error:
                result = type(error).__name__
            seen.append([result, state.n, state.v + 0, state.w + 0])
        found.append(seen)
    assert_close(found[1], found[0])
    return _eager_calls() - before


def test_a_check_that_needs_no_write_runs_before_all_of_them():
    def make(state):
        def step(x):
            state.n += 1
            state.v.assign_add(1.0)
            return state.w.assign_add(tf.debugging.check_numerics(x, "x"))

        return step

    assert eager_calls_among(make, [(1.0,), (NAN,), (2.0,)]) == 1


def test_a_graph_that_can_fail_on_either_side_of_a_write_tells_which():
    def make(state):
        def step(early, late):
            tf.gather([1, 2], early)
            count = state.v.assign_add(1.0)
            tf.gather([1, 2], late + tf.cast(count * 0, tf.int32))
            return state.w.assign_add(1.0)

        return step

    assert eager_calls_among(make, [(0, 0), (7, 0), (0, 7), (7, 0), (0, 0), (7, 7)]) == 3


def test_a_loop_keeps_the_writes_of_earlier_trips_and_makes_no_later_one():
    def make(state):
        def step(xs):
            for x in xs:
                tf.debugging.assert_positive(x)
                state.v.assign_add(x)
            return state.w.assign_add(1.0)

        return step

    calls = [([1.0, 2.0, 3.0],), ([1.0, -1.0, 3.0],), ([-1.0, 2.0, 3.0],), ([1.0, 1.0, 1.0],)]
    assert eager_calls_among(make, calls) == 0


def test_a_first_trip_that_fails_before_its_write_keeps_python_effects():
    def make(state):
        def step(xs):
            for x in xs:
                state.n += 1
                tf.debugging.assert_positive(x)
                state.v.assign_add(x)
            return state.v

        return step

    assert eager_calls_among(make, [([1.0, 2.0],), ([-1.0, 2.0],)]) == 1


def test_a_write_in_an_arm_that_is_not_taken_is_no_effect():
    def make(state):
        def step(x):
            state.n += 1
            if x > 0:
                state.v.assign_add(x)
            return tf.debugging.check_numerics(state.v + x, "x")

        return step

    assert eager_calls_among(make, [(1.0,), (NAN,), (2.0,)]) == 1


@pytest.mark.parametrize("caught", [tf.errors.InvalidArgumentError, Exception])
def test_a_handler_runs_for_a_failure_after_a_write(caught):
    def make(state):
        def step(x):
            state.v.assign_add(x)
            try:
                return tf.debugging.check_numerics(state.v, "v")
            except caught:
                state.n += 1
                return state.v.assign(0.0)

        return step

    assert eager_calls_among(make, [(1.0,), (NAN,), (2.0,)]) == 1


def test_an_error_that_is_suppressed_after_a_write():
    def make(state):
        def step(x):
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                tf.debugging.check_numerics(state.v.assign_add(x), "v")
                state.n += 1
            return x

        return step

    eager_calls_among(make, [(1.0,), (NAN,)])


def _queue_of_one():
    queue = tf.queue.FIFOQueue(1, tf.float32)
    queue.enqueue(1.0)
    return queue


def test_a_handler_after_an_effect_that_cannot_be_undone_is_refused():
    @compiled
    def step(queue):
        try:
            return tf.debugging.check_numerics(queue.dequeue(), "batch")
        except tf.errors.InvalidArgumentError:
            return 0.0

    with pytest.raises(inscope.CompileError) as refusal:
        step(_queue_of_one())
    assert refusal.value.kind == "caught-at-run-time"


def test_a_handler_that_only_rewords_the_error_needs_no_undoing():
    @compiled
    def step(queue):
        try:
            return tf.debugging.check_numerics(queue.dequeue(), "batch")
        except tf.errors.InvalidArgumentError as error:
            if "batch" in str(error):
                raise ValueError("bad batch") from error
            else:
                raise

    assert step(_queue_of_one()) == 1


def test_a_step_keeps_no_iterator_alive():
    step, batches = compiled(lambda batches: next(batches)), iter(tf.data.Dataset.range(3))
    assert [step(batches), step(batches)] == [0, 1]
    reference = weakref.ref(batches)
    del batches
    gc.collect()
    assert reference() is None


def test_an_op_that_fails_before_a_raise_comes_first():
    def make(state):
        def step(index):
            tf.gather([1, 2], index)
            state.n += 1
            if index > 0:
                raise ValueError("positive")
            return index

        return step

    eager_calls_among(make, [(0,), (1,), (7,)])


@pytest.mark.parametrize("body", [lambda n: [1, 2, 3][n], lambda n: math.sqrt(5 - n)])
def test_what_the_graph_cannot_follow_runs_eagerly(body):
    assert eager_calls_among(lambda _: lambda x: body(int(x)), [(2,), (10,)]) == 1


def test_a_check_that_fails_after_a_write_is_pythons_exception_too():
    count = tf.Variable(0)
    with pytest.raises(ZeroDivisionError) as caught:
        compiled(lambda: 1 / (int(count.assign_add(1)) - 1))()
    assert copy.copy(caught.value).kind == "run-time-check"


@pytest.mark.parametrize(
    ("body", "of_stock"),
    [(lambda x: x + tf.ones(3), ValueError), (lambda x: x + tf.ones(2, tf.int32), TypeError)],
)
def test_a_mismatch_is_caught_as_eager_and_as_stock_code_would(body, of_stock):
    for error in (tf.errors.InvalidArgumentError, of_stock):
        with pytest.raises(error):
            compiled(body)(floats(1, 2))


@pytest.mark.parametrize("counts", [False, True])
def test_the_end_of_a_dataset_is_caught_both_ways_and_keeps_earlier_effects(counts):
    calls, batches = [], iter(tf.data.Dataset.range(1))

    @compiled
    def step():
        if counts:
            calls.append(None)
        return next(batches)

    assert step() == 0
    for error in (StopIteration, tf.errors.OutOfRangeError):
        with pytest.raises(error):
            step()
    assert len(calls) == 3 * counts


def test_a_step_that_cannot_fail_after_a_write_has_no_mark():
    weight = tf.Variable([1.0, 2.0])
    step = compiled(lambda i: weight.assign_add(tf.gather(tf.eye(2), i)))
    step(tf.constant(0))
    assert "VarHandleOp" not in graph_ops(step)
