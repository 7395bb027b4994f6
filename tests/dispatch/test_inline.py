"""A tiny graph runs as one eager op, and gives what any other graph gives."""

import itertools
import subprocess
import sys

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

from inscope._compat import execution
from inscope._dispatch import executors


@pytest.fixture(autouse=True)
def _no_graph_is_inline_yet(monkeypatch):
    monkeypatch.setattr(executors, "_inline_graphs", itertools.count())


@pytest.fixture(autouse=True)
def executors_used(monkeypatch):
    used, run = [], execution.Direct.run

    def noting(direct, inputs):
        used.append(direct.executor)
        return run(direct, inputs)

    monkeypatch.setattr(execution.Direct, "run", noting)
    return used


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x + 1,
        lambda x: (x, x),
        lambda x: (tf.size(x) + 1, tf.strings.as_string(x), x > 1),
        lambda x: tf.constant(3),
        lambda x: None,
    ],
    ids=["arithmetic", "passed through", "other dtypes", "constant", "no result"],
)
def test_results_are_eagers(function, executors_used):
    twin = compiled(function)
    for x in (floats(1, 2), floats(3, 0)):
        assert_close(twin(x), function(x))
    assert executors_used == [execution.INLINE] * 2


def test_a_variable_is_read_on_each_call_and_an_earlier_result_stays(executors_used):
    weight = tf.Variable([1.0, 2.0])
    read = compiled(lambda: weight.read_value())
    first = read()
    weight.assign_add([1.0, 1.0])
    assert_close([first, read()], [floats(1, 2), floats(2, 3)])
    assert executors_used == [execution.INLINE] * 2


def test_a_failure_names_the_users_line_and_the_next_call_works(executors_used):
    @compiled
    def pick(values, index):
        return tf.gather(values, index)

    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        pick(floats(1, 2), tf.constant(5))
    line = pick.python_function.__code__.co_firstlineno + 2
    assert line in [entry.lineno + 1 for entry in caught.traceback if str(entry.path) == __file__]
    assert pick(floats(1, 2), tf.constant(1)) == 2
    assert executors_used == [execution.INLINE] * 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + tf.random.normal([2]),
        lambda x: tf.debugging.check_numerics(x, "x"),
        lambda x: tf.tile(x, [executors.MOST_ELEMENTS]),
        lambda x: tf.where(x > 1),
        lambda x: x if x[0] > 0 else -x,
        lambda x: tf.numpy_function(abs, [x], tf.float32, stateful=False),
    ],
    ids=["random", "check", "large", "unknown size", "branch", "Python"],
)
def test_other_graphs_take_an_executor(function, executors_used):
    twin = compiled(function)
    twin(floats(1, 2))
    assert executors_used in ([""], [execution.SINGLE_THREADED])


def test_a_channels_first_op_in_a_loop_takes_the_default_executor(executors_used):
    @compiled
    def shift(x, trips):
        for _ in tf.range(trips):
            x = tf.nn.bias_add(x, [1.0], "NCHW")
        return x

    assert shift(tf.zeros([1, 1, 1, 1]), tf.constant(2)) == 2
    assert executors_used == [""]


def test_a_later_graph_runs_inline_once_it_is_warm(monkeypatch, executors_used):
    monkeypatch.setattr(executors, "INLINE_AT_ONCE", 0)
    twin, cold = compiled(lambda x: x + 1), executors.CALLS_BEFORE_INLINE
    assert [twin(tf.constant(n)) for n in range(cold + 2)] == list(range(1, cold + 3))
    assert executors_used == [execution.SINGLE_THREADED] * cold + [execution.INLINE] * 2


def test_the_executor_that_the_user_names_is_used():
    twin = compiled(lambda x: x + 1)
    assert twin(tf.constant(1)) == 2
    missing = tf.experimental.function_executor_type("MISSING")
    with missing, pytest.raises(tf.errors.NotFoundError, match="MISSING"):
        compiled(lambda x: x + 2)(tf.constant(1))
    assert twin(tf.constant(2)) == 3


SECOND_DEVICE = """
import tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import inscope
from inscope._compat import execution

used, run = [], execution.Direct.run
execution.Direct.run = lambda direct, inputs: used.append(direct.executor) or run(direct, inputs)
with tf.device("CPU:1"):
    far = tf.Variable(3.0)
double = inscope.function(lambda variable: variable * 2)
assert [double(tf.Variable(2.0)), double(far)] == [4, 6]
assert used == [execution.INLINE, ""], used
"""


def test_with_a_second_device_the_quick_path_serves_inputs_on_the_first(tmp_path):
    (script := tmp_path / "script.py").write_text(SECOND_DEVICE)
    assert subprocess.run([sys.executable, script], check=False).returncode == 0


@pytest.mark.parametrize(("size", "executor"), [(4, execution.SINGLE_THREADED), (4_000, "")])
def test_a_loop_and_its_gradient_take_one_thread_only_if_small(size, executor, executors_used):
    def slope(x, trips):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in tf.range(trips):
                y = tf.tanh(y * x)
        return tape.gradient(y, x)

    args = tf.linspace(0.5, 1.5, size), tf.constant(3)
    assert_close(compiled(slope)(*args), slope(*args))
    assert executors_used == [executor]
