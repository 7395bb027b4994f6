"""Threads, many calls, many objects, interrupts, and programs that would never end."""

import concurrent.futures
import gc
import inspect
import itertools
import sys
import threading
import tracemalloc
import types
import weakref

import pytest
import tensorflow as tf
from support import assert_close, compiled

import inscope
from inscope._dispatch.caller import caller_of


def test_eight_threads_share_a_cold_cache_and_read_only_state():
    shared, together = (
        types.SimpleNamespace(gain=tf.constant(2), steps=[1, 2]),
        threading.Barrier(8),
    )

    @compiled
    def advance(own, trips):
        for _ in tf.range(trips):
            for step in shared.steps:
                if own["total"] >= 0:
                    own["total"] += shared.gain * step

    def work(start):
        own = {"total": tf.constant(start)}
        together.wait()
        for _ in range(20):
            advance(own, tf.constant(2))
        return int(own["total"])

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [start + 240 for start in range(8)]
    assert advance.experimental_get_tracing_count() == 1


def _bytes_kept(call):
    for _ in range(5):
        call()
    tracemalloc.start()
    for _ in range(3_000):
        call()
    traces = tracemalloc.take_snapshot().traces
    tracemalloc.stop()
    return sum(trace.size for trace in traces)


def test_calls_leave_nothing_behind():
    """`benchmarks/scaling.py` measures the whole process over 100,000 calls."""
    state = types.SimpleNamespace(count=0, mean=tf.constant(0.0))

    @compiled
    def add(x):
        state.count += 1
        state.mean += (x - state.mean) / state.count

    x = tf.constant(1.0)
    # TensorFlow 2.15 itself loses a few bytes for each eager tensor, and each call makes two.
    assert _bytes_kept(lambda: add(x)) - _bytes_kept(lambda: (tf.sin(x), tf.cos(x))) < 50_000


@pytest.mark.parametrize("base", [object, tf.Module])
def test_short_lived_objects_share_a_trace_and_are_freed(base):
    class Accumulator(base):
        def __init__(self, start):
            self.total, self.seen = tf.constant(start), []

        @compiled
        def add(self, x):
            self.total += x
            self.seen.append(x)
            return self.total

    references, one = [], tf.constant(1)
    before = inscope.explain(Accumulator.add).functions[0].traces
    for start in range(2_000):
        accumulator = Accumulator(start)
        assert accumulator.add(one) == start + 1
        references.append(weakref.ref(accumulator))
    del accumulator
    gc.collect()
    assert not any(reference() for reference in references)
    assert inscope.explain(Accumulator.add).functions[0].traces == before + 1


def test_an_entry_frees_its_graph_when_its_variable_dies():
    read, variable = compiled(lambda v: v + len(v.name)), tf.Variable(1)
    read(variable)
    reference = weakref.ref(variable)
    del variable
    gc.collect()
    assert reference() is None
    assert not caller_of(read).entries[0].is_alive


def test_state_that_is_never_touched_is_never_looked_at():
    class Untouchable(list):
        def __iter__(self):
            raise AssertionError("the list was walked")

    state = types.SimpleNamespace(records=Untouchable({} for _ in range(1000)), count=0)

    @compiled
    def tick():
        state.count += 1

    tick()
    assert not any("records" in label for label in inscope.explain(tick).functions[0].guarded)


def _interrupt_at(count, call):
    """Raises KeyboardInterrupt as our `count`th function starts. False if there are fewer."""
    calls = itertools.count()

    def profile(frame, event, _):
        # Raising as a generator resumes would skip its `finally` blocks, as no real interrupt does.
        is_start = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        if is_start and "inscope" in frame.f_code.co_filename and next(calls) == count:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def test_an_interrupt_anywhere_in_a_trace_leaves_state_intact():
    def step(state, n):
        state["count"] += 1
        del state["first"]
        for i in tf.range(n):
            if i > 0:
                state["seen"].append(i)

    zero, trace_function, count = tf.constant(0), sys.gettrace(), 0
    compiled(step)({"first": 0, "count": zero, "seen": []}, tf.constant(3))
    while True:
        seen = [zero]
        state = {"first": 0, "count": zero, "seen": seen}
        if not _interrupt_at(count, lambda state=state: compiled(step)(state, tf.constant(3))):
            break
        if list(state) == ["count", "seen"] and not tf.is_symbolic_tensor(state["count"]):
            break  # The graph has run, and its write-back was interrupted.
        assert list(map(id, state.values())) == list(map(id, (0, zero, seen))), count
        assert list(map(id, seen)) == [id(zero)], count
        assert tf.executing_eagerly(), count
        assert sys.gettrace() is trace_function, count
        count += 37
    assert count > 1000
    state = {"first": 0, "count": zero, "seen": []}
    compiled(step)(state, tf.constant(3))
    assert_close(state, {"count": 1, "seen": [1, 2]})


def test_recursion_on_a_tensor_is_refused_at_a_limit():
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    with pytest.raises(inscope.CompileError, match="16 times") as refusal:
        compiled(fibonacci)(tf.constant(5))
    assert refusal.value.kind == "recursion"


@pytest.mark.parametrize("start", [0, tf.constant(0)], ids=["in Python", "with ops"])
def test_endless_unrolling_is_refused_at_a_limit(start):
    def endless(x):
        while True:
            x = -x

    with pytest.raises(inscope.CompileError) as refusal:
        compiled(endless)(start)
    assert refusal.value.kind == "unrolling"
