"""What is compiled, and when, goes by counts."""

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, floats

import inscope
from pieces.compare import lines_marked, report_of, same

X = floats(1, -2, 3)


def chain(x):
    for _ in range(4):
        x = tf.tanh(x * x + x)
    return x


def wide(x):
    y = tf.tanh(x * x + x) - tf.sin(x)
    return tf.exp(y) * tf.cos(y) + y


@pytest.mark.parametrize("warmup", [0, 1, 3])
def test_warmup_is_a_number_of_eager_runs(warmup):
    twin = inscope.compile(wide, warmup=warmup)
    for _ in range(warmup):
        twin(X)
    assert report_of(twin).traces == 0
    twin(X)
    assert report_of(twin).traces == 1


def test_default_waits_until_a_trace_would_repay():
    assert report_of(same(wide, [X], warmup=None, rounds=20)).traces == 0
    assert report_of(same(wide, [X], warmup=None, rounds=150)).traces == 1


def test_a_single_op_is_left_alone():
    assert report_of(same(lambda x: x + x, [X], warmup=None, rounds=600)).traces == 0


def test_a_loop_that_runs_once_is_compiled_while_it_runs():
    def train(x):
        for step in range(400):
            # The ops begin only after the gates have gone to rest.
            if step > 50 and step % 2:
                x = wide(x) / 4
        return x

    twin = same(train, [X], warmup=None, rounds=1)
    assert "x = wide(x) / 4" in lines_marked(twin, "compiled")


def test_tracing_that_never_pays_stops():
    def step(x, table):
        return tf.tanh(x) * tf.constant(float(len(table))) + sum(table.values())

    calls = [[X, {str(size): 1.0}] for size in range(30)]
    report = report_of(same(step, *calls, rounds=1))
    assert report.traces <= 8
    assert "traced again and again" in report.cuts[0].reason


def test_arrays_and_numbers_that_change_do_not_retrace():
    def step(array, rate):
        return tf.tanh(tf.constant(array) * rate)

    calls = [[np.full(3, k / 7), k / 3] for k in range(12)]
    assert report_of(same(step, *calls, rounds=1)).traces == 2


def test_a_tape_stays_with_its_gradient():
    weight = tf.Variable(X)

    def step(x):
        for _ in range(2):
            noise = np.float32(np.random.rand(3) < 1)
            with tf.GradientTape(persistent=True) as tape:
                loss = tf.reduce_sum(chain(x * weight + noise))
            sources = list({"weight": weight}.values())
            x = x - tape.gradient(loss, sources)[0]
        return x

    compiled = lines_marked(same(step, [X]), "compiled")
    assert (compiled[0][:4], compiled[-1]) == ("with", "x = x - tape.gradient(loss, sources)[0]")


def test_nothing_is_compiled_while_functions_run_eagerly():
    tf.config.run_functions_eagerly(True)
    try:
        assert report_of(same(wide, [X])).traces == 0
    finally:
        tf.config.run_functions_eagerly(False)


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_an_update_is_compiled_though_its_gradient_is_eager(package):
    def train(decorate):
        weight, optimizer = tf.Variable(X), pytest.importorskip(package).optimizers.Adam()

        @decorate
        def step():
            with tf.GradientTape() as tape:
                loss = weight * float(np.sort(weight.numpy())[0] < np.random.rand())
            optimizer.apply_gradients(zip(tape.gradient(loss, [weight]), [weight], strict=True))

        for _ in range(30):
            step()
        return weight, step

    weight, step = train(inscope.compile(warmup=1))
    assert_close(weight, train(lambda function: function)[0])
    assert report_of(step).share_in_graphs > 0.6
