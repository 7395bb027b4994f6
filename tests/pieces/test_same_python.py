"""A caller cannot tell that `compile` is there."""

import contextlib
import copy
import functools
import gc
import inspect
import itertools
import pickle
import random
import threading
import traceback
import warnings
import weakref

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, floats

import inscope
from pieces.compare import lines_marked, report_of, same

X = floats(1, -2, 3)


def opaque(value):
    """Draws a number in Python, and so is never in a piece."""
    random.random()
    return np.asarray(value)[::-1].copy()


def test_arguments_and_results_keep_their_types():
    def step(array, count, label):
        total = tf.reduce_sum(tf.tanh(array.astype("float32")) * count)
        return array, int(total), float(total), label * count, total.numpy()

    twin, array = inscope.compile(step, warmup=1), np.arange(3)
    for count in range(1, 5):
        found, wanted = twin(array, count, "é"), step(array, count, "é")
        assert found[0] is array
        assert list(map(type, found)) == list(map(type, wanted))
        assert_close(found, wanted)
    assert report_of(twin).share_in_graphs > 0.5


def test_jumps_leave_a_piece():
    def search(x, limit):
        for step in range(6):
            x = tf.constant(opaque(x))
            if tf.reduce_sum(x * x) > limit:
                break
            x = x * 1.5 + 1
            if tf.reduce_max(x * 2) < 14:
                continue
            if tf.reduce_min(x + 1) > 3:
                return "early", step, x
        else:
            return "exhausted", step, x
        return "broke", step, x

    twin = same(search, [X, floats(60)], [X, floats(1e9)], [-10 * abs(X), floats(1e9)])
    assert {"break", "continue", 'return "early", step, x'} <= set(lines_marked(twin, "compiled"))


def test_a_name_is_written_back_wherever_it_may_be_read():
    def step(x, fails):
        def late():
            return seen_by_closure

        for _ in range(2):
            with contextlib.suppress(KeyError):
                kept = tf.exp(x) + 1
                opaque(x)
                kept = {}["absent"]
            try:
                seen_by_handler = tf.sin(x) * 2
                seen_by_closure = tf.cos(x) * 2
                opaque(x)
                if fails:
                    raise ValueError
                seen_by_handler = None
            except ValueError:
                x = seen_by_handler + kept
        return x, late()

    same(step, [X, True], [X, False])


def test_locals_show_the_functions_own_names_and_latest_values():
    def step(x):
        y = tf.tanh(x) * 2
        return locals()

    assert "y = tf.tanh(x) * 2" in lines_marked(same(step, [X]), "compiled")


class Restarting:
    """An iterator that must be asked for itself once, and not be asked again when it has ended."""

    def __init__(self, size):
        self.size, self.log = size, []

    def __iter__(self):
        self.log.append("iter")
        self.left = self.size
        return self

    def __next__(self):
        self.left -= 1
        if self.left < 0:
            self.log.append("end")
            raise StopIteration
        return self.left


@pytest.mark.parametrize("size", [0, 8, 9, 24, 25, 26, 3000])
@pytest.mark.parametrize("stop", [None, 3])
def test_loops_without_ops_are_the_same_while_they_rest(size, stop):
    def closing(log):
        try:
            yield from range(size)
        finally:
            log.append("closed")

    def loops():
        items = Restarting(size)
        log = items.log
        for item in items:
            if item == stop:
                break
            if item % 2:
                continue
            log.append(item)
        else:
            log.append("else")
        for item in closing(log):
            if size - item == stop:
                break
        count = size
        while log.append("test") or (count := count - 1) > 0:
            if count % 2 == 0:
                continue
            if count == stop:
                break
        else:
            log.append("else")
        return log

    assert inscope.compile(loops)() == loops()


def test_a_constructor_is_followed():
    class Run:
        def __init__(self, x):
            for _ in range(3):
                x = tf.tanh(x) * 2 + 1
            self.x = x

    twin = same(lambda x: Run(opaque(x)).x, [X], rounds=1)
    assert lines_marked(twin, "compiled") == ["x = tf.tanh(x) * 2 + 1"]


def test_an_eager_tape_has_the_gradient_by_what_a_tensor_loop_made():
    def saliency(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            opaque(x)
            states = []
            for _ in tf.range(3):
                x = tf.tanh(x) * 2
                states.append(x)
        return tape.gradient(x, states[0])

    same(saliency, [X])


def test_generator_is_lazy_and_takes_what_is_sent():
    def walk(x):
        while True:
            x = tf.tanh(x) * 2 + 1
            x += (yield x) or 0

    twin = inscope.compile(walk, warmup=1)
    ours, theirs = twin(X), walk(X)
    assert inspect.isgeneratorfunction(twin)
    for sent in (None, 1.0, None, 2.0):
        assert_close(ours.send(sent), theirs.send(sent))
    assert "x = tf.tanh(x) * 2 + 1" in lines_marked(twin, "compiled")


def test_subexpressions_and_callees_are_compiled():
    def helper(x):
        y = tf.sin(x) + tf.cos(x)
        return opaque(y)

    def step(x):
        return opaque(tf.tanh(x) * 2 + 1), [helper(x * k) for k in (1.0, 2.0)]

    twin = same(step, [X])
    assert "y = tf.sin(x) + tf.cos(x)" in lines_marked(twin, "compiled")
    assert lines_marked(twin, "partly")[0].startswith("return opaque(tf.tanh")


class Base:
    def scale(self, x):
        return x * 2


class Child(Base):
    def __init__(self):
        self.__shift = 1.0

    @inscope.compile(warmup=1)
    def scale(self, x, *, power=2):
        """Documented."""
        y = tf.tanh(super().scale(x) + self.__shift) ** power
        self.__shift += 1
        return y

    @inscope.compile(warmup=1)
    @staticmethod
    def twice(x):
        return x + x

    def __call__(self, x):
        return tf.tanh(x) * self.__shift


def test_methods():
    child = Child()
    for shift in range(1, 5):
        assert_close(child.scale(X), tf.tanh(X * 2 + shift) ** 2)
    assert_close(child.twice(X), X + X)
    assert (Child.scale.__doc__, Child.scale.__qualname__) == ("Documented.", "Child.scale")
    assert pickle.loads(pickle.dumps(Child.scale)) is Child.scale
    assert report_of(child.scale).share_in_graphs > 0.5


@pytest.mark.parametrize("wrap", [lambda c: c, lambda c: c.__call__, functools.partial])
def test_callable_objects(wrap):
    assert report_of(same(wrap(Child()), [X])).share_in_graphs > 0.5


def test_a_compiled_object_is_its_object():
    child = Child()
    twin = inscope.compile(child)
    twin.note = 1
    assert (child.note, twin.scale, isinstance(twin, Child)) == (1, child.scale, True)
    assert copy.deepcopy(twin).note == 1


@pytest.mark.parametrize("bad", [(floats(1, 2), "a"), (X, "absent")])
def test_exception_has_the_same_traceback(bad):
    def helper(x, key):
        y = tf.tanh(x) + X
        return y * {"a": 2.0}[key]

    def step(x, key):
        return helper(
            tf.exp(x) * 2,
            key,
        )

    def failure(function):
        with pytest.raises(Exception) as caught:
            function(*bad)
        frames = traceback.extract_tb(caught.tb)
        return caught.type, str(caught.value), [(f.name, f.lineno) for f in frames]

    assert failure(same(step, [X, "a"])) == failure(step)


def test_no_frame_stands_between_caller_and_function():
    def step():
        warnings.warn("old", stacklevel=2)

    with pytest.warns(UserWarning) as caught:
        inscope.compile(step)()
    assert caught[0].filename == __file__


def test_inner_definitions_keep_their_names():
    def step():
        class Local:
            pass

        return Local.__qualname__, (lambda: 0).__qualname__, (i for i in ()).__qualname__

    assert inscope.compile(step)() == step()


def test_program_believes_that_it_runs_eagerly():
    def step(x):
        return tf.tanh(x) * (2.0 if tf.executing_eagerly() and not tf.inside_function() else 3.0)

    assert report_of(same(step, [X])).share_in_graphs > 0.5


def test_plain_tf_function_keeps_its_own_ways():
    counter = itertools.count(1)
    calls = []

    @tf.function
    def inner(x):
        calls.append(1)
        return x * next(counter)

    @tf.function
    def noting(x):
        calls.append(2)
        return x

    same(lambda x: tf.tanh(noting(x + 1)) + tf.tanh(inner(x + 1)), [X])
    assert calls == [2, 1]


@pytest.mark.parametrize("outer", [tf.function, inscope.function(strict=True)])
def test_inside_a_compiled_function(outer):
    twin = same(lambda x: tf.tanh(x) * 2, [X])
    assert_close(outer(lambda x: twin(x) + 1)(X), tf.tanh(X) * 2 + 1)


def test_function_without_source_runs_as_it_is():
    same(eval("lambda x: tf.tanh(x) * 2"), [X])


def test_threads_share_a_function():
    def step(x):
        y = tf.tanh(x) * 2
        return tf.reduce_sum(tf.square(opaque(y)) + y)

    twin, found = inscope.compile(step, warmup=1), {}

    def work(k):
        found[k] = [twin(X * k) for _ in range(20)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_close([found[k] for k in range(4)], [[step(X * k)] * 20 for k in range(4)])


def test_nothing_is_kept_alive():
    def make():
        weight = tf.Variable(2.0)
        return same(lambda x: tf.tanh(x) * weight, [X]), weakref.ref(weight)

    twin, weight = make()
    del twin
    gc.collect()
    assert weight() is None


@pytest.mark.parametrize(
    ("arguments", "error"),
    [({"func": 3}, TypeError), ({"warmup": -1}, ValueError), ({"warmup": 1.5}, TypeError)],
)
def test_bad_arguments(arguments, error):
    with pytest.raises(error):
        inscope.compile(**arguments)


@pytest.mark.parametrize(
    "make",
    [
        lambda y: zip(y, y + 1, strict=True),
        lambda y: enumerate(y),
        lambda y: iter(y),
        lambda y: reversed([y, -y]),
        lambda y: map(tf.sin, [y, -y]),
        lambda y: (tf.sin(item) for item in y),
        lambda y: {"a": y}.values(),
        lambda y: {"a": y}.items(),
        lambda y: itertools.chain(y, y),
        lambda y: range(int(y[2] * 3)),
        lambda y: y.shape,
        lambda y: y.numpy(),
        lambda y: y.numpy().tolist,
        lambda y: y.numpy,
        lambda y: lambda: y + 1,
        lambda y: functools.partial(tf.add, y, 1),
        lambda y: [y].pop,
        lambda y: tf.data.Dataset.from_tensor_slices(y),
        lambda y: iter(tf.data.Dataset.from_tensor_slices(y)),
        lambda y: tf.TensorArray(tf.float32, 1).write(0, y).stack,
        lambda y: tf.Variable(y).read_value,
    ],
)
def test_what_a_piece_makes_can_be_used_after_it(make):
    def step(x):
        made = make(tf.tanh(x) * 2 + 1)
        opaque([1, 2])
        return list(made() if callable(made) else made)

    same(step, [X], [X + 1], rounds=2)


def test_a_spent_tape_knows_what_it_watched():
    def step(weight):
        with tf.GradientTape() as tape:
            loss = tf.tanh(weight) * 2
        tape.gradient(loss, weight)
        return tape, {"loss": loss}.keys()

    twin = inscope.function(step, strict=True)
    for weight in map(tf.Variable, (1.0, 2.0, 3.0)):
        tape, names = twin(weight)
        assert ([each is weight for each in tape.watched_variables()], *names) == ([True], "loss")


def test_a_run_that_sets_things_up_is_left_to_python():
    def run(decorate):
        weight, average = tf.Variable(1.0), tf.train.ExponentialMovingAverage(0.9)

        @decorate
        def step():
            weight.assign_add(1.0)
            average.apply([weight])

        for _ in range(3):
            step()
        return weight, average.average(weight)

    assert_close(run(inscope.compile(warmup=0)), run(lambda function: function))


def test_finally_runs_after_a_piece_has_returned():
    def step(x, log):
        try:
            opaque(x)
            return tf.tanh(x) * 2
        finally:
            log.append("finally")

    assert lines_marked(same(step, [X, []]), "compiled") == ["return tf.tanh(x) * 2"]
